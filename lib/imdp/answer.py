"""`recbook solve`: a POMDP file's best memoryless policy, in the file's own terms."""

import math
from pathlib import Path
from typing import Any

from lib.errors import InputError
from lib.imdp.cassandra import QUICK_ENTRIES, read_pomdp
from lib.imdp.clock import Clock
from lib.imdp.model import NeverEnds
from lib.imdp.pomdp import MAX_ENTRIES, TooLarge, cross_product
from lib.imdp.solve import Method, solve

ENTRIES_A_SECOND = 500_000  # making a model cannot be cut short, so the time limit must leave room for it

STATUS = {"optimal": "proved optimal", "time_limit": "time ran out", "heuristic": "not proved"}
BEATS = {"reward": "earns more", "cost": "costs less"}


def solve_file(
    path: Path, clock: Clock, discount: float | None = None, method: Method = "best"
) -> dict[str, Any]:
    """For a file of costs, `value` is the least cost found and `bound` a lower bound."""
    try:
        return _solve_file(path, clock, discount, method)
    except TooLarge as error:
        if error.entries > MAX_ENTRIES:
            raise
        seconds = math.ceil(error.entries / ENTRIES_A_SECOND)
        raise InputError(f"{error} for {clock.limit:g} s: give --time-limit {seconds} or more") from None


def _solve_file(path: Path, clock: Clock, discount: float | None, method: Method) -> dict[str, Any]:
    max_entries = max(ENTRIES_A_SECOND * clock.limit, QUICK_ENTRIES)
    pomdp = read_pomdp(path, discount, max_entries)
    try:
        solution = solve(cross_product(pomdp, max_entries), max(clock.left, 1e-9), method)
    except NeverEnds:
        raise InputError(
            f"{path}: the discount is 1, but some policy never ends: give --discount below 1"
        ) from None
    except InputError as error:
        error.args = (f"{path}: {error}",)
        raise
    sign, found = -1 if pomdp.costs else 1, solution.policy is not None
    actions = [] if solution.policy is None else [pomdp.actions[action] for action in solution.policy]
    return {
        "value": sign * solution.value + 0.0 if found else None,
        "bound": sign * float(solution.bound) + 0.0,
        "status": solution.status,
        "objective": "cost" if pomdp.costs else "reward",
        "discount": pomdp.discount,
        "model": "mdp" if pomdp.Z is None else "pomdp",
        "first_action": actions[-1] if found and pomdp.Z is not None else None,
        "policy": dict(zip(pomdp.observations, actions, strict=False)),
    }


def in_words(answer: dict[str, Any]) -> str:
    status, objective = STATUS[answer["status"]], answer["objective"]
    is_mdp = answer["model"] == "mdp"
    rivals = "policy" if is_mdp else "deterministic memoryless policy"  # in an MDP, no other kind does better
    limit = f"no {rivals} {BEATS[objective]} than {answer['bound']:.7g}"
    if answer["value"] is None:
        return f"no policy was found ({status}); {limit}"
    lines = [f"{objective} {answer['value']:.7g} ({status}); {limit}"]
    if not is_mdp:
        lines.append(f"first: {answer['first_action']}")
    lines += [f"{'in' if is_mdp else 'after'} {seen}: {action}" for seen, action in answer["policy"].items()]
    return "\n".join(lines)
