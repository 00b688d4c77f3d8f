"""Training loops that go on from a checkpoint, to the numbers that an unbroken run gives."""

import time
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path

import torch
from torch import nn

from lib.files import replacing
from lib.lagrangian import Multiplier
from lib.progress import progress

SECONDS_BETWEEN = 20.0
CHECKPOINT: ContextVar[Path | None] = ContextVar("checkpoint", default=None)  # set by whoever runs the loop

# All that a loop changes. A list may hold numbers, tensors, dicts and classes declared safe to load.
State = Sequence[nn.Module | torch.optim.Optimizer | list]
torch.serialization.add_safe_globals([Multiplier])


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
        torch.save((done, parts, torch.get_rng_state(), torch.cuda.get_rng_state_all()), draft)


def _restore(path: Path, state: State) -> int:
    done, parts, cpu_generator, gpu_generators = torch.load(path, weights_only=True)  # runs no code
    for part, saved in zip(state, parts, strict=True):
        if isinstance(part, list):
            part[:] = saved
        else:
            part.load_state_dict(saved)
    torch.set_rng_state(cpu_generator)
    torch.cuda.set_rng_state_all(gpu_generators)
    return done
