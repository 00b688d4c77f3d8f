"""Reading a POMDP in Cassandra's format (pomdp.org/code/pomdp-file-spec.html)."""

import math
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from scipy import sparse

from lib.errors import InputError
from lib.imdp.overrides import ANY, Overrides
from lib.imdp.pomdp import MAX_ENTRIES, Pomdp, check_entries
from lib.imdp.statements import LineError, Statement, line_of, statements
from lib.text import read_text

MAX_BYTES = 200_000_000
MAX_NAMES = {"states": 200_000, "actions": 1000, "observations": 100_000}
ROUNDING = 0.002  # how far from 1 a row may sum; it is then rescaled
AXES = {
    "T": ("actions", "states", "states"),
    "O": ("actions", "states", "observations"),
    "R": ("actions", "states", "states", "observations"),
}


def read_pomdp(path: Path | str, discount: float | None = None) -> Pomdp:
    """`discount` takes the place of the file's."""
    text = read_text(Path(path), MAX_BYTES)
    try:
        return _Reader(statements(text), discount).pomdp()
    except InputError as error:
        raise InputError(f"{path}{',' if isinstance(error, LineError) else ':'} {error}") from None


class _Reader:
    def __init__(self, lines: Iterator[Statement], discount: float | None) -> None:
        self.header: dict[str, Statement] = {}
        for statement in lines:
            if statement.keyword in AXES:
                break
            self._declare(statement)
        else:
            raise InputError("there is no T:, O: or R: statement")
        self.text = statement.text
        self.numbers = {axis: self._names(axis) for axis in MAX_NAMES}
        self.sizes = {axis: len(names) for axis, names in self.numbers.items()}
        if (cells := math.prod(self.sizes.values())) > MAX_ENTRIES:
            raise self.header["states"].error(
                f"states × actions × observations is {cells:,}, and the limit is {MAX_ENTRIES:,}"
            )
        self.discount, self.costs = self._discount() if discount is None else discount, self._costs()
        self.start = self._start()
        self.tables = {
            key: Overrides(key, tuple(self.sizes[axis] for axis in axes)) for key, axes in AXES.items()
        }
        for entry in chain([statement], lines):
            if entry.keyword not in AXES:
                raise entry.error(f"{entry.keyword}: must come before the first T:, O: or R:")
            self._enter(entry)

    def pomdp(self) -> Pomdp:
        n_states, n_actions, n_seen = self.sizes.values()
        (a, s, t), moving = self._distributions("T")
        points, seeing = self._distributions("O")
        Z = np.zeros((n_actions, n_states, n_seen))
        Z[*points] = seeing

        # Rewards are looked up only for the (action, state, next state, observation) that can happen.
        shown = sparse.csr_array(Z.reshape(-1, n_seen))
        if (np.array(self.tables["R"].indices[3::4]) == ANY).all():
            shown = sparse.csr_array(np.ones((n_actions * n_states, 1)))
        check_entries("R", np.diff(shown.indptr)[a * n_states + t].sum())
        steps = shown[a * n_states + t].tocoo()
        paid = self.tables["R"].at(np.array([a[steps.row], s[steps.row], t[steps.row], steps.col]))
        row = s * n_actions + a
        R = np.bincount(row[steps.row], moving[steps.row] * steps.data * paid, n_states * n_actions)
        return Pomdp(
            sparse.csr_array((moving, (row, t)), (len(R), n_states)),
            Z,
            (-R if self.costs else R).reshape(n_states, n_actions),
            self.start,
            self.discount,
            tuple(self.numbers["actions"]),
            tuple(self.numbers["observations"]),
            self.costs,
        )

    def _declare(self, statement: Statement) -> None:
        if not statement.words:
            raise statement.error(f"nothing follows {statement.keyword}:")
        if ":" in statement.words:
            word = max(statement.words.index(":") - 1, 0)
            raise statement.error(f"{statement.words[word][:40]!r} begins no statement of a POMDP file", word)
        self.header[statement.keyword.split()[0]] = statement

    def _names(self, axis: str) -> dict[str, int]:
        if axis not in self.header:
            raise InputError(f"there is no line `{axis}:` before the first T:, O: or R:")
        statement = self.header[axis]
        words = statement.words
        counted = len(words) == 1 and words[0].lstrip("+-").isdecimal()
        size = float(words[0]) if counted else len(words)
        if not 0 < size <= MAX_NAMES[axis]:
            raise statement.error(f"{size:,.0f} {axis}, where 1 to {MAX_NAMES[axis]:,} can be read")
        numbers: dict[str, int] = {}
        for number, name in enumerate(map(str, range(int(size))) if counted else words):
            if not counted and name[0] in "*+-.0123456789":
                raise statement.error(f"{name[:40]!r} is no name: {axis}: takes one count, or names", number)
            if numbers.setdefault(name, number) != number:
                raise statement.error(f"{axis}: has {name} twice", number)
        return numbers

    def _discount(self) -> float:
        if "discount" not in self.header:
            raise InputError("there is no discount: give one with --discount")
        (discount,) = self.header["discount"].numbers(0, 1, probability=False)
        if not 0 <= discount <= 1:
            raise self.header["discount"].error(f"the discount is {discount}, and must lie between 0 and 1")
        return discount

    def _costs(self) -> bool:
        kind = " ".join(self.header["values"].words).lower() if "values" in self.header else "reward"
        if kind.removesuffix("s") not in ("reward", "cost"):
            raise self.header["values"].error(f"values: is reward or cost, not {kind[:40]!r}")
        return kind.startswith("cost")

    def _start(self) -> np.ndarray:
        n, statement = self.sizes["states"], self.header.get("start")
        if statement is None or statement.words == ["uniform"]:
            return np.full(n, 1 / n)
        words = statement.words
        one_state = len(words) == 1 and words[0].isdecimal() and (n > 1 or words == ["0"])
        if statement.keyword == "start" and not one_state and words[0][0] in "+-.0123456789":
            start = np.array(statement.numbers(0, n, probability=True))
            if abs(start.sum() - 1) > ROUNDING:
                raise statement.error(f"start: sums to {start.sum():.6g}, not 1", 0)
            return start / start.sum()
        listed = [self._index(statement, word, "states") for word in range(len(words))]
        chosen = (np.isin(np.arange(n), listed) | (ANY in listed)) != statement.keyword.endswith("exclude")
        if not chosen.any():
            raise statement.error("every state is excluded")
        return chosen / chosen.sum()

    def _index(self, statement: Statement, word: int, axis: str) -> int:
        name = statement.words[word]
        if name in self.numbers[axis]:
            return self.numbers[axis][name]
        if name != "*" and not (name.isdecimal() and float(name) < self.sizes[axis]):
            raise statement.error(f"{name[:40]!r} is none of the {self.sizes[axis]:,} {axis}", word)
        return ANY if name == "*" else int(name)

    def _enter(self, statement: Statement) -> None:
        """`KEY: index : index ...`, then a value, row or matrix for the axes that are left."""
        key, words, table = statement.keyword, statement.words, self.tables[statement.keyword]
        index, first = [], 0
        for axis in AXES[key]:
            if first == len(words):
                raise statement.error(f"this {key} is cut short")
            index.append(self._index(statement, first, axis))
            first += 1
            if words[first : first + 1] != [":"] or len(index) == len(table.shape):
                break
            first += 1
            if (
                key == "O"
                and first < len(words)
                and (words[first:] == ["uniform"] or "." in words[first] not in self.numbers["observations"])
            ):
                break  # the grammar has a colon before a row of observations
        rest, place = table.shape[len(index) :], statement.place(first)
        if not rest:
            table.add(index, statement.numbers(first, 1, key != "R")[0], place)
            return
        word = words[first] if key != "R" and len(words) == first + 1 else None
        table.add(index + [ANY] * len(rest), 1 / rest[-1] if word == "uniform" else 0, place)
        if word == "identity" and len(rest) == 2 and rest[0] == rest[1]:
            for state in range(rest[0]):
                table.add([*index, state, state], 1, place)
        elif word == "reset" and key == "T":
            for state in np.flatnonzero(self.start).tolist():
                table.add([*index, *[ANY] * (len(rest) - 1), state], self.start[state], place)
        elif word != "uniform":
            values = np.reshape(statement.numbers(first, math.prod(rest), key != "R"), rest)
            for point, offset in zip(
                np.argwhere(values).tolist(), np.flatnonzero(values).tolist(), strict=True
            ):
                table.add(index + point, values.flat[offset], place + offset)

    def _distributions(self, key: str) -> tuple[np.ndarray, np.ndarray]:
        """The points and values that are not 0, with each row scaled to sum to 1."""
        table = self.tables[key]
        points, values = table.nonzero()
        row = points[0] * table.shape[1] + points[1]
        sums = np.bincount(row, values, math.prod(table.shape[:2]))
        for bad in np.flatnonzero(np.abs(sums - 1) > ROUNDING)[:1]:
            a, s = divmod(bad, table.shape[1])
            place = table.places[
                table.rules_at(np.array([[a, s, last] for last in range(table.shape[2])]).T).max()
            ]
            what = f"the row {key}: {list(self.numbers['actions'])[a]} : {list(self.numbers['states'])[s]}"
            if place < 0:
                raise InputError(f"no line gives {what}")
            raise LineError(f"line {line_of(self.text, place)}: {what} sums to {sums[bad]:.6g}, not 1")
        return points, values / sums[row]
