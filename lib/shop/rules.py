"""The rules that chapter 5 compares, and their scores."""

import math
import time
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from lib.imdp.clock import one_thread
from lib.imdp.randomized import solve_randomized, solve_relaxation
from lib.imdp.search import local_search
from lib.imdp.solution import Solution
from lib.imdp.solve import solve
from lib.shop.customers import Customers, Traffic


def no_recommendations(customers: Customers) -> np.ndarray:
    return np.arange(customers.n_products)


def most_valued(customers: Customers, policy: np.ndarray, size: int = 1) -> np.ndarray:
    """(pages, size): the other products that the visitors found on each page under `policy` value most."""
    liking = np.exp(customers.eta - customers.eta.max())
    value = Traffic(customers, policy).views.T @ liking  # (page, product)
    np.fill_diagonal(value, -1)
    return np.argsort(-value, axis=1, kind="stable")[:, :size]


def static_slates(customers: Customers, size: int) -> np.ndarray:
    return most_valued(customers, no_recommendations(customers), size)


def static(customers: Customers) -> np.ndarray:
    return static_slates(customers, 1)[:, 0]


def iterated(customers: Customers) -> np.ndarray:
    policy = static(customers)
    for _ in range(3):
        policy = most_valued(customers, policy)[:, 0]
    return policy


def pagewise(customers: Customers) -> np.ndarray:
    """On each page, what would gain most if no other page recommended anything."""
    return Traffic(customers, no_recommendations(customers)).swap_gains(0).argmax(1)


@dataclass(frozen=True)
class Slot:
    """One place in every page's slate, as a policy of its own while the others stay fixed."""

    customers: Customers
    others: np.ndarray  # (pages, slots - 1)

    exact_gains: ClassVar[bool] = True

    @property
    def allowed(self) -> np.ndarray:
        pages = no_recommendations(self.customers)
        allowed = np.ones((len(pages), len(pages)), dtype=bool)
        allowed[pages[:, None], self.others] = False
        allowed[pages, pages] = True
        return allowed

    def slates(self, policy: np.ndarray) -> np.ndarray:
        return np.column_stack([self.others, policy])

    def evaluate(self, policy: np.ndarray) -> float:
        return Traffic(self.customers, self.slates(policy)).value

    def swap_gains(self, policy: np.ndarray) -> np.ndarray:
        return Traffic(self.customers, self.slates(policy)).swap_gains(-1)


@one_thread()
def best_slates(customers: Customers, size: int) -> np.ndarray:
    """(pages, size): from Static, improves a slot at a time until none can be. The most useful is first."""
    slates, settled = static_slates(customers, size), 0
    while settled < size:
        slot = Slot(customers, slates[:, 1:])
        *earlier, (policy, _) = local_search(slot, slot.allowed, slates[:, 0])
        slates, settled = slot.slates(policy), 1 if earlier else settled + 1
    return np.take_along_axis(slates, np.argsort(-Traffic(customers, slates).worth(), kind="stable"), 1)


def clairvoyant(customers: Customers, size: int = 1) -> float:
    """Each segment gets slates of its own. With one segment nothing is hidden, and local search is exact."""
    alone = map(customers.segment, range(len(customers.shares)))
    return float(customers.shares @ [Traffic(one, best_slates(one, size)).value for one in alone])


def rules_table(customers: Customers, products: np.ndarray, policies: dict[str, np.ndarray]) -> pd.DataFrame:
    """A row for each page, the busiest first, with what each policy recommends there."""
    nothing = no_recommendations(customers)
    views = Traffic(customers, nothing).views.sum(0)
    advice = {
        name: np.where(policy == nothing, "nothing", products[policy]) for name, policy in policies.items()
    }
    table = pd.DataFrame({"page": products, "share of views": views / views.sum(), **advice})
    return table.sort_values("share of views", ascending=False, ignore_index=True)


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
