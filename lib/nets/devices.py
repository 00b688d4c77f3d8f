"""Torch's global generators, on the CPU and on the one device in use.

`torch.manual_seed` and `fork_rng` reach every card that the driver lists, and fail if the driver is too old.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

CPU = torch.device("cpu")

States = dict[str, Tensor]  # by the kind of device


def device_of(net: nn.Module) -> torch.device:
    return next(net.parameters()).device


@contextmanager
def seeded(seed: int, device: torch.device | str = CPU) -> Iterator[None]:
    """Layers draw from the global generators, so a stage seeds them and then puts them back."""
    device = torch.device(device)
    before = generator_states(device)
    fresh = {place.type: torch.Generator(place).manual_seed(seed).get_state() for place in (CPU, device)}
    set_generator_states(fresh, device)
    try:
        yield
    finally:
        set_generator_states(before, device)


def generator_states(device: torch.device) -> States:
    states = {"cpu": torch.get_rng_state()}
    if device.type != "cpu":
        states[device.type] = torch.get_device_module(device).get_rng_state(device)
    return states


def set_generator_states(states: States, device: torch.device) -> None:
    torch.set_rng_state(states["cpu"])
    if device.type != "cpu":
        torch.get_device_module(device).set_rng_state(states[device.type], device)
