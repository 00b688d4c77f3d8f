"""The cache for stages that train a network. Apart from `cache`, so that only these import torch."""

from collections.abc import Callable, Iterator
from contextvars import copy_context
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from lib.nets.resume import CHECKPOINT
from lib.runs.cache import entry, fill, load, save
from lib.runs.fingerprint import pieces

P = ParamSpec("P")
Net = TypeVar("Net", bound=nn.Module)


def cached_fit(
    fit: Callable[Concatenate[Net, P], pd.DataFrame], net: Net, *args: P.args, **kwargs: P.kwargs
) -> pd.DataFrame:
    """Train `net` in place by `fit`, or load the weights that it gave before. Returns the learning curve."""

    # Rounding depends on the thread count, and training makes much of it.
    folder = entry(fit, (net, args, kwargs, torch.get_num_threads()))
    checkpoint = folder.with_suffix(".checkpoint")

    def write(draft: Path) -> None:
        CHECKPOINT.set(checkpoint)
        save(fit(net, *args, **kwargs), draft)
        packed = {"memory_format": torch.contiguous_format}
        weights = {name: value.cpu().clone(**packed) for name, value in net.state_dict().items()}
        save_file(weights, draft / "weights.safetensors")

    copy_context().run(fill, folder, write)
    checkpoint.unlink(missing_ok=True)
    net.load_state_dict(load_file(folder / "weights.safetensors"))
    return pd.DataFrame(load(folder))


@pieces.register
def _tensor(value: torch.Tensor) -> Iterator[memoryview]:
    yield from pieces((value.device.type, value.detach().cpu().numpy()))


@pieces.register
def _network(value: nn.Module) -> Iterator[memoryview]:
    yield from pieces((repr(value), dict(value.state_dict())))
