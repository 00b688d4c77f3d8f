"""3-SAT as an interpretable MDP. A formula is (clauses, 3) of literals: 2 is x2, and -2 is "not x2"."""

from itertools import count, islice

import numpy as np

from lib.imdp.model import Model


def encode(formula: np.ndarray) -> Model:
    """The return of a policy is the share of clauses that it satisfies, read as an assignment.

    The process starts at a random clause and visits its literals in turn. It shows only the variable, and
    the action is that variable's value. A true literal pays 1 and ends the process.
    """
    literals = formula.ravel()
    position = np.arange(len(literals)) % formula.shape[1]
    satisfied = (literals > 0)[:, None] == np.array([False, True])  # (states, actions)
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
