"""`recbook solve`: from a file and the command's options to an answer, by the file's own names."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lib.errors import InputError
from lib.imdp.cassandra import QUICK_ENTRIES, read_pomdp
from lib.imdp.clock import Clock
from lib.imdp.controllers import solve_controller
from lib.imdp.model import Model, NeverEnds
from lib.imdp.pomdp import MAX_ENTRIES, Pomdp, TooLarge, cross_product, with_memory
from lib.imdp.randomized import solve_randomized
from lib.imdp.solve import Solution, solve
from lib.text import in_columns

ENTRIES_A_SECOND = 500_000  # making a model cannot be cut short, so the time limit must leave room for it
TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
STATUS = {"optimal": "proved optimal", "time_limit": "time ran out", "heuristic": "not proved"}
BEATS = {"reward": "earns more", "cost": "costs less"}


@dataclass(frozen=True)
class Question:
    """The command's options."""

    path: Path
    discount: float | None = None
    method: str = "best"
    nodes: int = 1
    randomized: bool = False
    observations: Path | None = None
    start: Path | None = None

    @property
    def is_table(self) -> bool:
        return bool(self.observations or self.start or {*TABLES} & {*map(str.lower, self.path.suffixes)})


def answer(question: Question, clock: Clock) -> dict[str, Any]:
    """For a file of costs, `value` is the least cost found and `bound` a lower bound."""
    if question.randomized and question.method != "best":
        raise InputError("--method chooses among deterministic solvers, and does not go with --randomized")
    try:
        return _of_table(question, clock) if question.is_table else _of_pomdp(question, clock)
    except NeverEnds:
        cause = "the discount is 1, but some policy never ends: give --discount below 1"
        raise InputError(f"{question.path}: {cause}") from None
    except TooLarge as error:
        if error.entries > MAX_ENTRIES:
            raise
        seconds = math.ceil(error.entries / ENTRIES_A_SECOND)
        raise InputError(f"{error} for {clock.limit:g} s: give --time-limit {seconds} or more") from None


def _of_table(question: Question, clock: Clock) -> dict[str, Any]:
    from lib.imdp.transitions import read_mdp  # pandas takes longer to import than most files to solve

    if question.nodes > 1:
        raise InputError("--nodes needs a POMDP file, and does not go with tables")
    read = read_mdp(question.path, question.observations, question.start, question.discount)
    solution = _solved(read.model, question, clock)
    policy = dict(zip(read.observations, _choices(solution, read.actions), strict=False))
    kind = "interpretable mdp" if question.observations else "mdp"
    facts = _facts(solution, question, kind, read.model.discount)
    return facts | {"first_action": None, "policy": policy, "ends": read.ends}


def _of_pomdp(question: Question, clock: Clock) -> dict[str, Any]:
    max_entries, nodes = max(ENTRIES_A_SECOND * clock.limit, QUICK_ENTRIES), question.nodes
    pomdp = read_pomdp(question.path, question.discount, max_entries)
    try:
        if nodes > 1 and question.method == "best" and not question.randomized:
            solution = solve_controller(pomdp, nodes, clock.left, max_entries=max_entries)
        else:
            model = cross_product(with_memory(pomdp, nodes) if nodes > 1 else pomdp, max_entries)
            solution = _solved(model, question, clock)
    except InputError as error:
        error.args = (f"{question.path}: {error}",)
        raise
    facts = _facts(solution, question, "mdp" if pomdp.Z is None else "pomdp", pomdp.discount, pomdp.costs)
    if nodes > 1:
        return facts | _controller(solution, pomdp, nodes)
    choices = _choices(solution, pomdp.actions)
    first = choices[-1] if choices and pomdp.Z is not None else None
    return facts | {"first_action": first, "policy": dict(zip(pomdp.observations, choices, strict=False))}


def _solved(model: Model, question: Question, clock: Clock) -> Solution:
    seconds = max(clock.left, 1e-9)
    return solve_randomized(model, seconds) if question.randomized else solve(model, seconds, question.method)


def _facts(solution: Solution, question: Question, kind: str, discount: float, costs: bool = False) -> dict:
    sign = -1 if costs else 1
    return {
        "value": None if solution.policy is None else sign * solution.value + 0.0,
        "bound": sign * float(solution.bound) + 0.0,
        "status": solution.status,
        "objective": "cost" if costs else "reward",
        "discount": discount,
        "model": kind,
        "nodes": question.nodes,
        "randomized": question.randomized,
    }


def _choices(solution: Solution, actions: Sequence[str]) -> list[Any]:
    """For each observation, its action, or else the probability of each action that it takes."""
    if solution.policy is None:
        return []
    if solution.policy.ndim == 1:
        return [actions[action] for action in solution.policy]
    return [
        {name: p for name, p in zip(actions, row, strict=True) if p > 1e-9}
        for row in solution.policy.tolist()
    ]


def _controller(solution: Solution, pomdp: Pomdp, nodes: int) -> dict[str, Any]:
    """For each observation, a choice for each node. A choice names an action and the next node."""
    choices = _choices(solution, [f"{action} -> {node}" for action in pomdp.actions for node in range(nodes)])
    rows = (choices[first : first + nodes] for first in range(0, len(choices) - 1, nodes))
    return {
        "first_action": choices[-1] if choices else None,
        "policy": dict(zip(pomdp.observations, rows, strict=False)),
    }


def in_words(answer: dict[str, Any]) -> str:
    status, objective = STATUS[answer["status"]], answer["objective"]
    limit = f"no {_rivals(answer)} {BEATS[objective]} than {answer['bound']:.7g}"
    if answer["value"] is None:
        return f"no policy was found ({status}); {limit}"
    lines = [f"{objective} {answer['value']:.7g} ({status}); {limit}"]
    if ends := answer.get("ends"):
        lines.append(f"it ends in: {textwrap.shorten(', '.join(ends), 200)}")
    if answer["model"] == "pomdp":
        lines.append(f"first: {_spelt(answer['first_action'])}")
    if answer["nodes"] > 1:
        rows = [["after", *(f"in node {node}" for node in range(answer["nodes"]))]]
        rows += [[seen, *map(_spelt, choices)] for seen, choices in answer["policy"].items()]
        return "\n".join([*lines, *in_columns(rows)])
    word = {"mdp": "in", "pomdp": "after", "interpretable mdp": "on"}[answer["model"]]
    return "\n".join([*lines, *(f"{word} {seen}: {_spelt(each)}" for seen, each in answer["policy"].items())])


def _rivals(answer: dict[str, Any]) -> str:
    """What the bound covers. A randomized policy has the clairvoyant's, which an MDP's policy reaches."""
    if answer["randomized"] or answer["model"] == "mdp":
        return "policy"
    if answer["nodes"] > 1:
        return f"deterministic controller with {answer['nodes']} nodes"
    return f"deterministic {'memoryless' if answer['model'] == 'pomdp' else 'interpretable'} policy"


def _spelt(choice: str | dict[str, float]) -> str:
    if isinstance(choice, str):
        return choice
    likely = {action: chance for action, chance in choice.items() if chance >= 0.0005}
    return ", ".join(f"{action} {chance:.1%}" for action, chance in likely.items())
