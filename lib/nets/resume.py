"""Training loops that go on from a checkpoint, to the numbers that an unbroken run gives."""

import time
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import torch

from lib.files import replacing
from lib.nets.devices import device_of, generator_states, set_generator_states
from lib.progress import progress

SECONDS_BETWEEN = 20.0
CHECKPOINT: ContextVar[Path | None] = ContextVar("checkpoint", default=None)  # set by whoever runs the loop

# All that a loop changes, the network first. A list may hold numbers, tensors, dicts, and classes that are
# declared safe to load.
State = Sequence[Any]


def resumable(n_steps: int, label: str, state: State) -> Iterator[int]:
    """`range(n_steps)`, less the steps that are done. A step may draw only from torch's generators."""
    path = CHECKPOINT.get()
    first = _restore(path, state) if path and path.exists() else 0
    saved_at = time.monotonic()
    for step in progress(range(first, n_steps), label):
        yield step
        if path and time.monotonic() - saved_at >= SECONDS_BETWEEN:
            _save(path, step + 1, state)
            saved_at = time.monotonic()


def _save(path: Path, done: int, state: State) -> None:
    parts = [part if isinstance(part, list) else part.state_dict() for part in state]
    with replacing(path) as draft:
        torch.save((done, parts, generator_states(device_of(state[0]))), draft)


def _restore(path: Path, state: State) -> int:
    """The number of steps done: none, if the checkpoint is damaged."""
    try:
        done, parts, generators = torch.load(path, weights_only=True)  # runs no code
    except Exception:  # which one depends on where the file is damaged
        return 0
    for part, saved in zip(state, parts, strict=True):
        if isinstance(part, list):
            part[:] = saved
        else:
            part.load_state_dict(saved)
    set_generator_states(generators, device_of(state[0]))
    return done
