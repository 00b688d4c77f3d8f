"""From a frame of played turns to tensors."""

import pandas as pd
import torch
from torch import Tensor

Places = tuple[Tensor, Tensor]  # each row's turn, counted from 0, and session


def column(turns: pd.DataFrame, name: str, like: Tensor) -> Tensor:
    values = turns[name].to_numpy()
    kind = torch.float32 if values.dtype.kind == "f" else None  # Apple's GPUs have no float64
    return torch.tensor(values, dtype=kind, device=like.device)


def places(turns: pd.DataFrame, like: Tensor) -> Places:
    return column(turns, "turn", like) - 1, column(turns, "session", like)


def by_turn(values: Tensor, place: Places) -> Tensor:
    """`values` laid out as (turns, sessions, ...), with zeros where a session has ended."""
    grid = values.new_zeros([*(int(axis.max()) + 1 for axis in place), *values.shape[1:]])
    return grid.index_put(place, values)
