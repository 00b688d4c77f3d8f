"""What a user hands over becomes arrays here, or is refused with the place of its fault."""

from typing import Any

import numpy as np
from scipy import sparse

from lib.errors import InputError

TOLERANCE = 1e-9  # how far from 1 probabilities may sum
MAX_REWARD = 1e100  # the bounds square returns, which must stay finite


def as_array(name: str, given: Any) -> np.ndarray:
    """Of numbers or truth values, from anything that NumPy can read."""
    try:
        array = given.toarray() if sparse.issparse(given) else np.asarray(given)
    except ValueError:
        raise InputError(f"the rows of {name} must all have the same length") from None
    if array.dtype.kind in "biuf":
        return array
    if array.dtype == object and given is not None:  # fractions, or a data frame of mixed types
        try:
            return array.astype(float)
        except (TypeError, ValueError, OverflowError):
            pass
    raise InputError(f"{name} must hold only real numbers")


def as_floats(name: str, given: Any) -> np.ndarray:
    return as_array(name, given).astype(float, copy=False)


def as_table(name: str, given: Any) -> np.ndarray | sparse.sparray:
    """A sparse array stays sparse."""
    if sparse.issparse(given) and given.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold only real numbers")
    return given if sparse.issparse(given) else as_floats(name, given)


def as_number(name: str, given: Any) -> float:
    number = np.asarray(given, dtype=object)
    if number.ndim or isinstance(given, str | bytes | complex | None):
        raise InputError(f"{name} must be one number, not {given!r:.40}")
    return float(as_floats(name, given))


def as_discount(given: Any) -> float:
    discount = as_number("the discount", given)
    if not 0 <= discount <= 1:
        raise InputError(f"the discount is {discount}, and must lie between 0 and 1")
    return discount


def as_rewards(name: str, given: Any) -> np.ndarray:
    r = as_floats(name, given)
    if r.ndim != 2 or not r.size:
        raise InputError(
            f"{name} has shape {r.shape}, and needs a row for each state and a column for each action"
        )
    if not -MAX_REWARD <= r.min() <= r.max() <= MAX_REWARD:
        s, a = np.argwhere(~(np.abs(r) <= MAX_REWARD))[0]
        raise InputError(
            f"the reward of state {s} and action {a} is {r[s, a]:g}, "
            f"and must be a finite number within ±{MAX_REWARD:g}"
        )
    return r


def as_indices(name: str, given: np.ndarray, owner: str, kind: str, count: int) -> np.ndarray:
    """`given` has one of `count` things of that `kind` for each `owner`."""
    fine = (given >= 0) & (given < count) & (given == np.floor(1.0 * given))
    if not fine.all():
        at = fine.argmin()
        raise InputError(
            f"{name} gives {owner} {at} the {kind} {given[at]}, "
            f"but the {kind}s are the whole numbers from 0 to {count - 1}"
        )
    return given.astype(int, copy=False)


def check_shape(name: str, shape: tuple[int, ...], wanted: dict[str, tuple[int, ...]]) -> None:
    """`wanted` has each shape that would do, by its meaning."""
    if shape not in wanted.values():
        forms = " or ".join(f"({meaning}) = {form}" for meaning, form in wanted.items())
        raise InputError(f"{name} has shape {shape}, and needs {forms}")


def check_rows(
    name: str, rows: np.ndarray | sparse.csr_array, axes: dict[str, int], whole: bool | np.ndarray = True
) -> None:
    """Each row is a distribution, which may lack some mass where it need not be `whole`.

    The rows run through the `axes`, by which a bad one is named.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        sums = rows.sum(1)
    negative = (rows < 0).sum(1) > 0
    bad = negative | ~(sums <= 1 + TOLERANCE) | (whole & (sums < 1 - TOLERANCE))
    if not bad.any():
        return
    row = bad.argmax()
    if axes:
        place = np.unravel_index(row, tuple(axes.values()))
        name = f"the row of {name} for " + " and ".join(map("{} {}".format, axes, place))
    if negative[row]:
        raise InputError(f"{name} has the negative probability {rows[[row]].min():g}")
    most = "" if np.broadcast_to(whole, bad.shape)[row] else "at most "
    raise InputError(f"{name} sums to {sums[row]:.12g}, and must sum to {most}1")
