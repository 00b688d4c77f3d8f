"""The cache for stages that train a network. Apart from `cache`, so that only these import torch."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from lib.nets import TrainState
from lib.runs.cache import entry, fetched, load, save
from lib.runs.fingerprint import check_class, pieces

P = ParamSpec("P")
Net = TypeVar("Net", bound=nn.Module)


def cached_fit(
    fit: Callable[Concatenate[TrainState[Net], P], None], net: Net, *args: P.args, **kwargs: P.kwargs
) -> pd.DataFrame:
    """Train `net` in place by `fit`, or load the weights that it gave before. Returns the learning curve."""

    def train(checkpoint: Path | None) -> pd.DataFrame:
        state = TrainState(net, checkpoint)
        fit(state, *args, **kwargs)
        return pd.DataFrame(state.curve)

    if not (folder := entry(fit, (net, args, kwargs))):
        return train(None)
    checkpoint = folder.with_suffix(".checkpoint")

    def write(draft: Path) -> None:
        save(train(checkpoint), draft)
        packed = {"memory_format": torch.contiguous_format}
        weights = {name: value.cpu().clone(**packed) for name, value in net.state_dict().items()}
        save_file(weights, draft / "weights.safetensors")

    def read(folder: Path) -> tuple[dict[str, torch.Tensor], pd.DataFrame]:
        return load_file(folder / "weights.safetensors"), pd.DataFrame(load(folder))

    weights, curve = fetched(folder, write, read)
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
    # Rounding depends on the thread count, and training and sampling make much of it.
    yield from pieces((repr(value), dict(value.state_dict()), torch.get_num_threads()))
