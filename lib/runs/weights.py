"""The cache for stages that train a network. Apart from `cache`, so that only these import torch."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from lib.nets.resume import CHECKPOINT
from lib.runs.cache import entry, fetched, load, save
from lib.runs.fingerprint import check_class, pieces

P = ParamSpec("P")
Net = TypeVar("Net", bound=nn.Module)


def cached_fit(
    fit: Callable[Concatenate[Net, P], pd.DataFrame], net: Net, *args: P.args, **kwargs: P.kwargs
) -> pd.DataFrame:
    """Train `net` in place by `fit`, or load the weights that it gave before. Returns the learning curve."""

    # Rounding depends on the thread count, and training makes much of it.
    if not (folder := entry(fit, (net, args, kwargs, torch.get_num_threads()))):
        return fit(net, *args, **kwargs)
    checkpoint = folder.with_suffix(".checkpoint")

    def write(draft: Path) -> None:
        CHECKPOINT.set(checkpoint)
        save(fit(net, *args, **kwargs), draft)
        packed = {"memory_format": torch.contiguous_format}
        weights = {name: value.cpu().clone(**packed) for name, value in net.state_dict().items()}
        save_file(weights, draft / "weights.safetensors")

    def read(folder: Path) -> tuple[dict[str, torch.Tensor], pd.DataFrame]:
        return load_file(folder / "weights.safetensors"), pd.DataFrame(load(folder))

    weights, curve = copy_context().run(fetched, folder, write, read)
    with suppress(OSError):  # there is none, or the cache is read-only
        checkpoint.unlink()
    net.load_state_dict(weights)
    return curve


@pieces.register
def _tensor(value: torch.Tensor) -> Iterator[memoryview]:
    yield from pieces((value.device.type, value.detach().cpu().numpy()))


@pieces.register
def _network(value: nn.Module) -> Iterator[memoryview]:
    for layer in value.modules():
        check_class(layer)
    yield from pieces((repr(value), dict(value.state_dict())))
