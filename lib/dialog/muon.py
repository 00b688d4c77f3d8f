"""Muon (Jordan et al. 2024): momentum, with each matrix's step made orthogonal.

A rare request then moves the policy as far as a common one does. `torch.optim.Muon` computes in bfloat16,
which some processors run many times more slowly, and takes no vectors.
"""

import torch
from torch import Tensor, nn

from lib.nets import TrainState

MOMENTUM = 0.5
GAIN = 2.0  # a step's root mean square, as a multiple of the step size


class Muon(torch.optim.Optimizer):
    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weights in group["params"]:
            if weights.grad is not None:
                if not (state := self.state[weights]):
                    state["mean"] = torch.zeros_like(weights)
                mean = state["mean"].lerp_(weights.grad, 1 - MOMENTUM)
                direction = orthogonalised(weights.grad.lerp(mean, MOMENTUM))  # Nesterov's look ahead
                weights.sub_(direction, alpha=group["lr"] * GAIN * max(weights.shape) ** 0.5)

    # Or torch would wrap `step` at its first use, and the cache would take that for a change to `lib`.
    step.hooked = True  # type: ignore[attr-defined]


def muon(state: TrainState, part: nn.Module, rate: float) -> torch.optim.Optimizer:
    """In place of `TrainState.adam`."""
    state.optimisers.append(Muon(part.parameters(), {"lr": rate}))
    return state.optimisers[-1]


def orthogonalised(matrix: Tensor) -> Tensor:
    """With its singular values brought near 1, by Newton and Schulz's iteration. A vector gets length 1."""
    x = matrix / (matrix.norm() + 1e-12)
    if x.numel() == max(x.shape):
        return x
    if len(x) > x.shape[1]:
        return orthogonalised(x.T).T
    for _ in range(3):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
