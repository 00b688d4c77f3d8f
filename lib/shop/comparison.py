"""One method on one instance, scored as in section 6.2."""

import math
import time
from typing import Literal

import pandas as pd

from lib.imdp.randomized import solve_randomized, solve_relaxation
from lib.imdp.solution import Solution
from lib.imdp.solve import solve
from lib.shop.customers import Customers
from lib.shop.rules import (
    best_slates,
    clairvoyant,
    iterated,
    no_recommendations,
    pagewise,
    static,
    static_slates,
)
from lib.shop.traffic import Traffic

Method = Literal[
    "static", "iterated", "pagewise", "milp", "imdp", "tight", "local", "best", "relaxation", "randomized"
]


def run_method(customers: Customers, method: Method, time_limit: float) -> Solution:
    """`imdp` is the paper's MILP started from Static. The others are named as in `lib.imdp`."""
    model = customers.model()
    match method:
        case "static" | "iterated" | "pagewise":
            policy = {"static": static, "iterated": iterated, "pagewise": pagewise}[method](customers)
            return Solution(policy, model.evaluate(policy), math.nan, "heuristic")
        case "imdp":
            return solve(model, time_limit, "milp", start=static(customers))
        case "relaxation":
            return solve_relaxation(model, time_limit)
        case "randomized":
            return solve_randomized(model, time_limit)
    return solve(model, time_limit, method)


def score_method(customers: Customers, method: Method, time_limit: float) -> pd.DataFrame:
    """One row. The score is (q - l) / (u - l), unclipped.

    q is the policy's conversion rate, l that with no recommendations, and u the clairvoyant's. `bound`, `gap`
    and the `trace` of seconds, score and bound are on the same scale.
    """
    began = time.perf_counter()
    solution = run_method(customers, method, time_limit)
    seconds = time.perf_counter() - began

    model, policy = customers.model(), solution.policy
    lower, upper = model.evaluate(no_recommendations(customers)), float(model.p0 @ model.optimal_values())
    room = upper - lower or math.nan  # no score where even the clairvoyant gains nothing
    row = {
        "score": (solution.value - lower) / room,
        "bound": (solution.bound - lower) / room,
        "gap": solution.gap / room,
        "status": solution.status,
        "seconds": seconds,
        "found_after": solution.reached(solution.value),
        "conversion": solution.value,
        "lower": lower,
        "upper": upper,
        "policy": policy if policy is not None and policy.ndim == 1 else None,
        "trace": [
            [at.seconds, (at.value - lower) / room, (at.bound - lower) / room] for at in solution.trace
        ],
    }
    return pd.DataFrame([row])


def score_slates(shops: list[Customers], size: int, makers: list[Customers] | None = None) -> pd.DataFrame:
    """A row for each shop: the scores of Static and of local search, made for its `maker` or for itself."""
    rows = []
    for shop, maker in zip(shops, makers or shops, strict=True):
        lower, upper = Traffic(shop, no_recommendations(shop)).value, clairvoyant(shop, size)
        usual, best = (Traffic(shop, make(maker, size)) for make in (static_slates, best_slates))
        rows.append(
            {
                "static": (usual.value - lower) / (upper - lower or math.nan),
                "best": (best.value - lower) / (upper - lower or math.nan),
                "lower": lower,
                "static_conversion": usual.value,
                "conversion": best.value,
                "upper": upper,
                "click_rate": best.click_rate,
            }
        )
    return pd.DataFrame(rows)


def time_factoring(customers: Customers, time_limit: float) -> pd.DataFrame:
    model, n = customers.model(slate=2), customers.n_products
    solved = {
        form: solve(model, time_limit, "milp", factors=factors)
        for form, factors in (("plain", ()), ("factored", (n, n)))
    }
    rows = [(form, found.value, found.status, found.trace[-1].seconds) for form, found in solved.items()]
    return pd.DataFrame(rows, columns=["form", "conversion", "status", "seconds"])
