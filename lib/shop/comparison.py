"""One method on one instance, scored as in section 6.2."""

import math
import time
from typing import Literal

import pandas as pd

from lib.imdp.solve import Solution, solve_lp, solve_milp
from lib.shop.customers import Customers
from lib.shop.rules import iterated, no_recommendations, static

Method = Literal["static", "iterated", "milp", "imdp"]


def score_method(customers: Customers, method: Method, time_limit: float | None) -> pd.DataFrame:
    """One row. `milp` starts cold, as in the paper, and `imdp` starts from Static.

    The score is (q - l) / (u - l), unclipped: q is the policy's conversion rate, l that with no
    recommendations, and u the clairvoyant's. `bound` and `gap` are on the same scale.
    """
    model = customers.model()
    began = time.perf_counter()
    if method in ("static", "iterated"):
        policy = static(customers) if method == "static" else iterated(customers)
        solution = Solution(policy, model.evaluate(policy), math.nan, "heuristic")
    else:
        solution = solve_milp(model, time_limit or math.inf, static(customers) if method == "imdp" else None)
    seconds = time.perf_counter() - began

    lower, upper = model.evaluate(no_recommendations(customers)), solve_lp(model).value
    room = upper - lower or math.nan  # no score where even the clairvoyant gains nothing
    row = {
        "score": (solution.value - lower) / room,
        "bound": (solution.bound - lower) / room,
        "gap": solution.gap / room,
        "status": solution.status,
        "seconds": seconds,
        "conversion": solution.value,
        "lower": lower,
        "upper": upper,
        "policy": solution.policy,
    }
    return pd.DataFrame([row])
