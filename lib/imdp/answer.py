"""`recbook solve`: a POMDP file's best memoryless policy, in the file's own terms."""

from pathlib import Path
from typing import Any

from lib.errors import InputError
from lib.imdp.cassandra import read_pomdp
from lib.imdp.clock import Clock
from lib.imdp.model import NeverEnds
from lib.imdp.pomdp import cross_product
from lib.imdp.solve import Method, solve

STATUS = {"optimal": "proved optimal", "time_limit": "time ran out", "heuristic": "not proved"}
BEATS = {"reward": "earns more", "cost": "costs less"}


def solve_file(
    path: Path, clock: Clock, discount: float | None = None, method: Method = "best"
) -> dict[str, Any]:
    """For a file of costs, `value` is the least cost found and `bound` a lower bound."""
    pomdp = read_pomdp(path, discount)
    try:
        solution = solve(cross_product(pomdp), max(clock.left, 1e-9), method)
    except NeverEnds:
        raise InputError(
            f"{path}: the discount is 1, but some policy never ends: give --discount below 1"
        ) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    sign, found = -1 if pomdp.costs else 1, solution.policy is not None
    actions = [] if solution.policy is None else [pomdp.actions[action] for action in solution.policy]
    return {
        "value": sign * solution.value + 0.0 if found else None,
        "bound": sign * float(solution.bound) + 0.0,
        "status": solution.status,
        "objective": "cost" if pomdp.costs else "reward",
        "discount": pomdp.discount,
        "first_action": actions[-1] if found else None,
        "policy": dict(zip(pomdp.observations, actions, strict=False)),
    }


def in_words(answer: dict[str, Any]) -> str:
    status, objective = STATUS[answer["status"]], answer["objective"]
    limit = f"no memoryless policy {BEATS[objective]} than {answer['bound']:.7g}"
    if answer["value"] is None:
        return f"no policy was found ({status}); {limit}"
    head = [f"{objective} {answer['value']:.7g} ({status}); {limit}", f"first: {answer['first_action']}"]
    return "\n".join(head + [f"after {seen}: {action}" for seen, action in answer["policy"].items()])
