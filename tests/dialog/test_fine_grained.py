import numpy as np
import pytest

from lib.dialog.catalogue import Attributes
from lib.dialog.fine_grained import FineGrainedNet, fine_grained_beliefs, fit_fine_grained
from lib.dialog.resnet import MAP_SHAPE, N_FEATURES
from lib.nets import TrainState, build

ATTRIBUTES = Attributes(tuple("xyz"), (tuple("ab"),) * 3)


def test_another_colour_of_a_known_product_gets_its_labels():
    """Labels are arbitrary here, and colour outweighs shape, so only the learnt likeness can tell."""
    rng, width = np.random.default_rng(0), N_FEATURES + np.prod(MAP_SHAPE)
    product, labels = np.arange(400) // 4, rng.integers(-1, 2, (100, 3))
    parts = np.hstack([rng.normal(size=(100, 30))[product], 5 * rng.normal(size=(400, 10))])
    features = (parts @ rng.normal(size=(40, width)) / 15).astype(np.float16)
    new = np.arange(400) % 4 == 0
    net = build(lambda: FineGrainedNet(ATTRIBUTES, width=16), 0, "cpu")
    fit_fine_grained(TrainState(net), features[~new], labels[product[~new]], product[~new], 1, 0)
    beliefs = fine_grained_beliefs(net, features[new], features[~new], labels[product[~new]])
    assert beliefs.sum(2) == pytest.approx(1, abs=1e-5)
    assert (beliefs.argmax(2) - 1 == labels).mean() > 0.95
