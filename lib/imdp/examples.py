"""Small models: the paper's figures, classic POMDPs, and the reduction from 3-SAT."""

from itertools import count, islice

import numpy as np

from lib.imdp.model import Model
from lib.imdp.pomdp import Pomdp, cross_product

MAZES = {  # the arguments of `maze`
    "corridor": (["..G."], "WE", 0.75, False),
    "4×4 grid": (["....", "....", "....", "...G"], "NSEW", 0.95, False),
    "cheese maze": ([".....", ".#.#.", ".#G#."], "NSEW", 0.95, True),
}


def figure_1(discount: float) -> Model:
    """a2 pays in s1 and leads to s2; a1 pays in s2 and leads back. The other action does nothing."""
    return _two_states(P=[[[1, 0], [0, 1]], [[1, 0], [0, 1]]], r=[[0, 1], [1, 0]], discount=discount)


def figure_2(discount: float) -> Model:
    """Example 5.3. a1 makes or keeps the customer interested (s2); there, a2 brings a purchase."""
    return _two_states(P=[[[0, 1], [1, 0]], [[0, 1], [0, 0]]], r=[[0, 0], [0, 1]], discount=discount)


def with_last_action(model: Model) -> Model:
    """The same process for a policy that sees its own last action, and nothing else."""
    n_states, n_actions = model.r.shape
    names = tuple(f"a{number + 1}" for number in range(n_actions))
    echo = np.eye(n_actions)[:, None, :].repeat(n_states, axis=1)
    return cross_product(Pomdp(model.P, echo, model.r, model.p0, model.discount, names, names))


def tiger() -> Pomdp:
    """The tiger problem of Cassandra, Kaelbling & Littman 1994, at discount 0.95."""
    reset = np.full((2, 2), 0.5)
    return Pomdp(
        T=np.stack([np.eye(2), reset, reset], axis=1),
        Z=np.stack([[[0.85, 0.15], [0.15, 0.85]], reset, reset]),
        R=np.array([[-1.0, -100, 10], [-1, 10, -100]]),
        start=np.full(2, 0.5),
        discount=0.95,
        actions=("listen", "open left", "open right"),
        observations=("tiger heard left", "tiger heard right"),
    )


def classics() -> dict[str, Pomdp]:
    """The tiger, and three mazes after those of pomdp.org's collection."""
    return {"tiger": tiger(), **{name: maze(*layout) for name, layout in MAZES.items()}}


def maze(rows: list[str], moves: str, discount: float, sees_walls: bool) -> Pomdp:
    """Entering the goal G pays 1, and the next step leads to a random other cell. `#` is a wall."""
    cells = [(y, x) for y, row in enumerate(rows) for x, cell in enumerate(row) if cell != "#"]
    goal, same = np.array([rows[y][x] == "G" for y, x in cells]), np.eye(len(cells))
    steps = [{"N": (-1, 0), "S": (1, 0), "E": (0, 1), "W": (0, -1)}[move] for move in moves]
    onto = [[(y + dy, x + dx) for dy, dx in steps] for y, x in cells]
    T = np.array(
        [[same[cells.index(to) if to in cells else at] for to in row] for at, row in enumerate(onto)]
    )
    T[goal] = start = ~goal / (~goal).sum()
    ways = ["".join(move for move, to in zip(moves, row, strict=True) if to in cells) for row in onto]
    names, seen = np.unique(np.where(goal, "goal", ways if sees_walls else "nothing"), return_inverse=True)
    Z = np.tile(np.eye(len(names))[seen], (len(moves), 1, 1))
    return Pomdp(T, Z, T @ goal, start, discount, tuple(moves), tuple(names.tolist()))


def lock(code: np.ndarray) -> Model:
    """Pays 1 for the whole `code` of digits 0 to 2. A wrong one ends it, so nearly right earns nothing."""
    right, places = code[:, None] == np.arange(3), np.arange(len(code))
    P = right[:, :, None] * np.eye(len(code), k=1)[:, None, :]
    r = 1.0 * right * (places == places[-1])[:, None]
    return Model(P, r, p0=1.0 * (places == 0), theta=places, allowed=np.ones_like(right), discount=1.0)


def random_model(seed: int) -> Model:
    """Small, with ties, negative rewards, unreachable states, forbidden actions and any discount."""
    rng = np.random.default_rng(seed)
    n_states, n_actions, n_seen = rng.integers(2, 9), rng.integers(2, 4), rng.integers(1, 5)
    discount = rng.choice([0.0, 0.5, 0.9, 0.99, 0.9999, 1.0])
    P = rng.random((n_states, n_actions, n_states)) * (rng.random((n_states, n_actions, n_states)) < 0.4)
    P *= (0.9 if discount == 1 else 1) / P.sum(2, keepdims=True).clip(1e-9)
    p0 = rng.integers(0, 2, n_states) + (np.arange(n_states) == 0)
    allowed = rng.random((n_seen, n_actions)) < 0.8
    allowed[np.arange(n_seen), rng.integers(n_actions, size=n_seen)] = True
    r = rng.integers(-3, 4, (n_states, n_actions)) * rng.choice([1e-4, 1.0, 1e3])
    return Model(P, r, p0 / p0.sum(), rng.integers(n_seen, size=n_states), allowed, discount)


def encode(formula: np.ndarray) -> Model:
    """A policy is an assignment, and earns the share of clauses it satisfies.

    The process starts at a random clause and visits its literals in turn. It
    shows only the variable, and the action is that variable's value. A true
    literal pays 1 and ends the process.
    """
    literals = formula.ravel()  # a state for each
    position = np.arange(len(literals)) % formula.shape[1]
    satisfied = (literals > 0)[:, None] == [False, True]  # (states, actions)
    following = np.eye(len(literals), k=1) * (position > 0)
    return Model(
        P=~satisfied[:, :, None] * following[:, None, :],
        r=satisfied.astype(float),
        p0=(position == 0) / len(formula),
        theta=np.abs(literals) - 1,
        allowed=np.ones((np.abs(literals).max(), 2), dtype=bool),
        discount=1.0,
    )


def satisfied_share(formula: np.ndarray, assignment: np.ndarray) -> float:
    """By Boolean logic alone."""
    return float((assignment.astype(bool)[np.abs(formula) - 1] == (formula > 0)).any(1).mean())


def random_formula(n_variables: int, n_clauses: int, rng: np.random.Generator) -> np.ndarray:
    return np.array(
        [(rng.choice(n_variables, 3, replace=False) + 1) * rng.choice([-1, 1], 3) for _ in range(n_clauses)]
    )


def planted_formula(n_variables: int, n_clauses: int, rng: np.random.Generator) -> np.ndarray:
    """Random clauses, kept if a hidden assignment satisfies them, so that the formula is satisfiable."""
    hidden = rng.integers(2, size=n_variables)
    clauses = (random_formula(n_variables, 1, rng) for _ in count())
    return np.vstack(
        list(islice((clause for clause in clauses if satisfied_share(clause, hidden)), n_clauses))
    )


def _two_states(P: list, r: list, discount: float) -> Model:
    """Both states look alike, and the process starts in the first."""
    theta, allowed = np.zeros(2, dtype=int), np.ones((1, 2), dtype=bool)
    return Model(np.array(P), np.array(r), np.array([1, 0]), theta, allowed, discount)
