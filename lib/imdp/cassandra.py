"""A POMDP or an MDP from a file in Cassandra's format (pomdp.org/code/pomdp-file-spec.html)."""

import math
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from scipy import sparse

from lib.errors import InputError
from lib.imdp.pomdp import MAX_ENTRIES, Pomdp, check_entries, possible_pairs
from lib.imdp.statements import (
    ANY,
    NUMBER,
    SAME,
    START,
    Entries,
    LineError,
    Overrides,
    Statement,
    line_of,
    one_by_one,
    plain_numbers,
    statements,
)
from lib.text import read_text

MAX_BYTES = 200_000_000
MAX_NAMES = {"states": 200_000, "actions": 1000, "observations": 100_000}
QUICK_ENTRIES = 1_000_000  # a table of this size is made at once
ROUNDING = 0.002  # how far from 1 a row may sum; it is then rescaled
AXES = {
    "T": ("actions", "states", "states"),
    "O": ("actions", "states", "observations"),
    "R": ("actions", "states", "states", "observations"),
}


def read_pomdp(path: Path | str, discount: float | None = None, max_entries: float | None = None) -> Pomdp:
    """`discount` takes the place of the file's.

    With `max_entries`, a file whose cross product would be larger is refused before its tables are made.
    """
    text = read_text(Path(path), MAX_BYTES)
    try:
        return _PomdpFile(statements(text), discount).pomdp(max_entries)
    except InputError as error:
        error.args = (f"{path}{',' if isinstance(error, LineError) else ':'} {error}",)
        raise


class _PomdpFile:
    """Gives statements their meaning: first the header's names and sizes, then the tables T, O and R."""

    def __init__(self, lines: Iterator[Statement], discount: float | None) -> None:
        self.header: dict[str, Statement] = {}
        for statement in lines:
            if statement.keyword in AXES:
                break
            self._declare(statement)
        else:
            raise InputError("there is no T:, O: or R: statement")
        self.text = statement.text
        # An MDP's tables have one nameless observation, which gives R the forms of an MDP's rewards.
        self.is_mdp = "observations" not in self.header
        self.numbers = {axis: self._names(axis) for axis in MAX_NAMES}
        self.sizes = {axis: len(names) for axis, names in self.numbers.items()}
        self.by_name_only = {axis: _hides_an_index(names) for axis, names in self.numbers.items()}
        if (cells := math.prod(self.sizes.values())) > MAX_ENTRIES:
            product = "states × actions" if self.is_mdp else "states × actions × observations"
            raise self.header["states"].error(f"{product} is {cells:,}, and the limit is {MAX_ENTRIES:,}")
        self.discount, self.costs = self._discount() if discount is None else discount, self._costs()
        self.start = self._start()
        self.tables = {
            key: Overrides(tuple(self.sizes[axis] for axis in axes), self.start) for key, axes in AXES.items()
        }
        for entry in chain([statement], lines):
            if entry.keyword not in AXES:
                raise entry.error(f"{entry.keyword}: must come before the first T:, O: or R:")
            if entry.keyword == "O" and self.is_mdp:
                raise entry.error("this O: has no line `observations:` before it")
            if not isinstance(entry, Entries):
                self._enter(entry)
            elif not self._enter_all(entry):
                for each in one_by_one(self.text, *entry.span):
                    self._enter(each)

    def pomdp(self, max_entries: float | None) -> Pomdp:
        n_states, n_actions, n_seen = self.sizes.values()
        limit, counts = max_entries or MAX_ENTRIES, self.tables["T"].counts()
        check_entries("T", counts.sum())
        Z = None if self.is_mdp else self.tables["O"].dense()
        # Entries that are overridden count here too, so a quick table is left to the exact check.
        if max_entries and counts.sum() > QUICK_ENTRIES:
            if Z is None:
                check_entries("T", counts.sum(), limit)
            else:
                check_entries("the cross product", counts @ possible_pairs(Z, self.start).sum(1), limit)

        (a, s, t), moving = self.tables["T"].nonzero()
        sums = np.bincount(a * n_states + s, moving, n_actions * n_states).reshape(n_actions, n_states)
        moving /= self._checked("T", sums)[a, s]
        if Z is not None:
            Z /= self._checked("O", Z.sum(2))[..., None]

        # Rewards are looked up only for the (action, state, next state, observation) that can happen.
        row = s * n_actions + a
        if Z is None or (np.array(self.tables["R"].indices[3::4]) == ANY).all():
            paid = self.tables["R"].at(np.array([a, s, t, np.zeros_like(t)]))
        else:
            check_entries("R", np.count_nonzero(Z, axis=2)[a, t].sum(), limit)
            steps = sparse.csr_array(Z.reshape(-1, n_seen))[a * n_states + t].tocoo()
            each = self.tables["R"].at(np.array([a[steps.row], s[steps.row], t[steps.row], steps.col]))
            paid = np.bincount(steps.row, steps.data * each, len(row))
        R = np.bincount(row, moving * paid, n_states * n_actions)
        return Pomdp(
            sparse.csr_array((moving, (row, t)), (len(R), n_states)),
            Z,
            (-R if self.costs else R).reshape(n_states, n_actions),
            self.start,
            self.discount,
            tuple(self.numbers["actions"]),
            tuple(self.numbers["states" if self.is_mdp else "observations"]),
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
        if axis == "observations" and self.is_mdp:
            return {"": 0}
        if axis not in self.header:
            raise InputError(f"there is no line `{axis}:` before the first T:, O: or R:")
        statement = self.header[axis]
        words = statement.words
        counted = len(words) == 1 and bool(NUMBER.fullmatch(words[0]))
        count_and_names = words[0] == str(len(words) - 1) and not any(map(NUMBER.fullmatch, words[1:]))
        if counted and not words[0].lstrip("+-").isdecimal():
            raise statement.error(f"{axis}: takes a whole number or names, not {words[0][:40]}", 0)
        if count_and_names and not counted:
            raise statement.error(f"{axis}: takes a count or names, not both", 0)
        size = float(words[0]) if counted else len(words)
        if not 0 < size <= MAX_NAMES[axis]:
            raise statement.error(f"{size:,.0f} {axis}, where 1 to {MAX_NAMES[axis]:,} can be read")
        numbers: dict[str, int] = {}
        for number, name in enumerate(map(str, range(int(size))) if counted else words):
            if name == "*":
                raise statement.error(f"* stands for all {axis}, and cannot be a name", number)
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
        if statement.keyword == "start" and self._gives_chances(words):
            start = np.array(statement.numbers(0, n, probability=True))
            if abs(start.sum() - 1) > ROUNDING:
                raise statement.error(f"start: sums to {start.sum():.6g}, not 1", 0)
            return start / start.sum()
        listed = [self._index(statement, word, "states") for word in range(len(words))]
        chosen = (np.isin(np.arange(n), listed) | (ANY in listed)) != statement.keyword.endswith("exclude")
        if not chosen.any():
            raise statement.error("every state is excluded")
        return chosen / chosen.sum()

    def _gives_chances(self, words: list[str]) -> bool:
        """Whether the words of `start:` are probabilities, and not states."""
        n, first = self.sizes["states"], words[0]
        is_index = first.isdecimal() and (n > 1 or first == "0")  # a lone state's chance is 1
        if len(words) == 1 and (is_index or first in self.numbers["states"]):
            return False
        named = len(self.header["states"].words) > 1 and all(word in self.numbers["states"] for word in words)
        if not named:
            return first[0] in "+-.0123456789"
        # Where states are named by numbers, the grammar's reading is taken if it fits.
        chances = [float("".join(word.split())) for word in words if NUMBER.fullmatch(word)]
        return len(chances) == len(words) == n and min(chances) >= 0 and abs(sum(chances) - 1) <= ROUNDING

    def _find(self, name: str, axis: str) -> int | None:
        if name in self.numbers[axis]:
            return self.numbers[axis][name]
        if name.isdecimal() and float(name) < self.sizes[axis] and not self.by_name_only[axis]:
            return int(float(name))
        return ANY if name == "*" else None

    def _index(self, statement: Statement, word: int, axis: str) -> int:
        name = statement.words[word]
        if (index := self._find(name, axis)) is not None:
            return index
        if axis == "observations" and self.is_mdp:
            raise statement.error(
                f"{name[:40]!r} is an observation, but there is no line `observations:`", word
            )
        raise statement.error(f"{name[:40]!r} is none of the {self.sizes[axis]:,} {axis}", word)

    def _enter(self, statement: Statement) -> None:
        """`KEY: index : index ...`, then a value, row or matrix for the axes that are left."""
        key, words, table = statement.keyword, statement.words, self.tables[statement.keyword]
        index, first = [], 0
        for axis in AXES[key]:
            if first == len(words):
                raise statement.error(f"this {key} is cut short")
            index.append(self._index(statement, first, axis))
            first += 1
            if words[first : first + 1] != [":"]:
                break
            first += 1
            if len(index) == len(table.shape) or self._values_follow(statement, first, len(index)):
                break
        rest, place = table.shape[len(index) :], statement.place(first)
        if not rest or (key == "R" and rest == (1,)):
            table.add(index + [ANY] * len(rest), statement.numbers(first, 1, key != "R")[0], place)
            return
        word = words[first] if key != "R" and len(words) == first + 1 else None
        table.add(index + [ANY] * len(rest), 1 / rest[-1] if word == "uniform" else 0, place)
        if word == "identity" and len(rest) == 2 and rest[0] == rest[1]:
            table.add([*index, ANY, SAME], 1, place)
        elif word == "reset" and key == "T":
            table.add([*index, *[ANY] * (len(rest) - 1), START], 1, place)
        elif word != "uniform":
            values = np.reshape(statement.numbers(first, math.prod(rest), key != "R"), rest)
            points, offsets = np.argwhere(values), np.flatnonzero(values)
            indices = np.column_stack([np.tile(index, (len(points), 1)), points])
            table.add_all(indices, values.flat[offsets], place + offsets)

    def _enter_all(self, entries: Entries) -> bool:
        """False, with nothing entered, if any word is amiss or unusual."""
        key, words, columns = entries.keyword, entries.words, []
        step = len(AXES[key]) + 2
        for first, axis in enumerate(AXES[key], 1):
            names = words[first::step]
            found = {name: self._find(name, axis) for name in set(names)}
            if None in found.values():
                return False
            columns.append(np.fromiter(map(found.__getitem__, names), int, len(names)))
        if (values := plain_numbers(words[step - 1 :: step], key != "R")) is not None:
            self.tables[key].add_all(np.column_stack(columns), values, entries.places())
        return values is not None

    def _values_follow(self, statement: Statement, first: int, n_given: int) -> bool:
        """Some programs write a colon before the values too. Where an index fits there, it is an index."""
        key, words = statement.keyword, statement.words
        if first == len(words) or words[first + 1 : first + 2] == [":"]:
            return False
        word, count, rest = words[first], len(words) - first, self.tables[key].shape[n_given:]
        if key == "R":  # no sum would show a mistyped index that was taken for a reward
            return self.is_mdp and len(rest) == count == 1 and word != "*"
        if self._find(word, AXES[key][n_given]) is None:
            if word in ("uniform", "identity", "reset"):
                return True
            return bool(NUMBER.fullmatch(word)) and (count == math.prod(rest) or not word.isdecimal())
        fits_an_index = count == 1 + math.prod(rest[1:]) or not NUMBER.fullmatch(words[-1])
        return count == math.prod(rest) and not fits_an_index and bool(NUMBER.fullmatch(word))

    def _checked(self, key: str, sums: np.ndarray) -> np.ndarray:
        """The `sums` (actions, states) of a table's rows, if all are near 1."""
        table, bad = self.tables[key], (sums < 1 - ROUNDING) | (sums > 1 + ROUNDING)
        if not bad.any():
            return sums
        a, s = np.unravel_index(bad.argmax(), bad.shape)
        row = np.array(np.broadcast_arrays(a, s, np.arange(table.shape[2])))
        place = table.places[table.rules_at(row).max()]
        what = f"the row {key}: {list(self.numbers['actions'])[a]} : {list(self.numbers['states'])[s]}"
        if place < 0:
            raise InputError(f"no line gives {what}")
        raise LineError(f"line {line_of(self.text, place)}: {what} sums to {sums[a, s]:.6g}, not 1")


def _hides_an_index(numbers: dict[str, int]) -> bool:
    """With `states: 1 2 3`, the 1 is a name, so a 0 would be a guess at what the writer meant."""
    return any(name.isdecimal() and index != float(name) < len(numbers) for name, index in numbers.items())
