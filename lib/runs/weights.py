"""The cache for stages that train a network. Apart from `cache`, so that only these import torch."""

import copy
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from lib.nets import TrainState, Weights, weights_of
from lib.runs.cache import entry, fetched, load, save
from lib.runs.fingerprint import check_class, pieces

P = ParamSpec("P")
Net = TypeVar("Net", bound=nn.Module)


def cached_fit(
    fit: Callable[Concatenate[TrainState[Net], P], None], net: Net, *args: P.args, **kwargs: P.kwargs
) -> pd.DataFrame:
    """Train `net` in place by `fit`, or load the weights that it gave before. Returns the learning curve."""
    return _trained(fit, net, args, kwargs)[0]


def cached_stages(
    fit: Callable[Concatenate[TrainState[Net], P], None], net: Net, *args: P.args, **kwargs: P.kwargs
) -> tuple[pd.DataFrame, dict[int, Net]]:
    """As `cached_fit`. It also gives `net` as it was at each of the run's `STAGES`, by the steps done."""
    curve, stages = _trained(fit, net, args, kwargs)
    earlier = {step: copy.deepcopy(net) for step in sorted(stages)}
    for step, weights in stages.items():
        earlier[step].load_state_dict(weights)
    return curve, earlier


def _trained(
    fit: Callable[..., None], net: nn.Module, args: tuple, kwargs: dict
) -> tuple[pd.DataFrame, dict[int, Weights]]:
    def train(checkpoint: Path | None) -> tuple[pd.DataFrame, dict[int, Weights]]:
        state = TrainState(net, checkpoint)
        fit(state, *args, **kwargs)
        return pd.DataFrame(state.curve), state.stages

    if not (folder := entry(fit, (net, args, kwargs))):
        return train(None)
    checkpoint = folder.with_suffix(".checkpoint")

    def write(draft: Path) -> None:
        curve, stages = train(checkpoint)
        save(curve, draft)
        save_file(weights_of(net), draft / "weights.safetensors")
        for step, weights in stages.items():
            save_file(weights, draft / f"{step}.stage")

    def read(folder: Path) -> tuple[Weights, pd.DataFrame, dict[int, Weights]]:
        stages = {int(path.stem): load_file(path) for path in folder.glob("*.stage")}
        return load_file(folder / "weights.safetensors"), pd.DataFrame(load(folder)), stages

    weights, curve, stages = fetched(folder, write, read)
    with suppress(OSError):  # there is none, or the cache is read-only
        checkpoint.unlink()
    net.load_state_dict(weights)
    return curve, stages


@pieces.register
def _tensor(value: torch.Tensor) -> Iterator[memoryview]:
    yield from pieces((value.device.type, value.detach().cpu().numpy()))


@pieces.register
def _network(value: nn.Module) -> Iterator[memoryview]:
    for layer in value.modules():
        check_class(layer)
    # Rounding depends on the thread count, and training and sampling make much of it.
    yield from pieces((repr(value), dict(value.state_dict()), torch.get_num_threads()))
