"""A small world with perfect perception, where a comment is one word that names the request."""

import itertools

import numpy as np
import pytest
import torch

from lib.dialog.catalogue import EMPTY, Attributes
from lib.dialog.environment import Task
from lib.dialog.language import Comments, differences
from lib.dialog.perception import Perception
from lib.dialog.rcr import Networks
from lib.dialog.resnet import N_FEATURES
from lib.nets import build

ATTRIBUTES = Attributes(("x", "y", "z"), (tuple("abcd"), tuple("efgh"), tuple("ijklm")))


@pytest.fixture(scope="session")
def task():
    labels = np.array(list(itertools.product(*map(range, ATTRIBUTES.sizes))) * 3)
    beliefs = torch.eye(13)[labels + ATTRIBUTES.offsets].sum(1)
    noise = torch.randn(len(labels), N_FEATURES, generator=torch.Generator().manual_seed(0))
    features = noise / noise.norm(dim=1, keepdim=True)
    perception = Perception(ATTRIBUTES, features, features[:, :8], beliefs)
    labels[::7, 2] = EMPTY
    inputs = differences(ATTRIBUTES)
    return Task(
        perception,
        labels,
        Comments.of(inputs.assign(draw=0, sentence=inputs["request"].astype(str))),
    )


@pytest.fixture(scope="session")
def reader():
    return lambda comments: torch.eye(14)[[int(comment or 13) for comment in comments], :13]


@pytest.fixture
def nets(task):
    return build(lambda: Networks(task.perception), 0, "cpu")
