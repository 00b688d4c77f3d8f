"""The discriminator on its own: learning beside a frozen recommender, and judged against true violations."""

import pandas as pd
import torch
from sklearn.metrics import roc_auc_score

from lib.dialog.agents import Choice
from lib.dialog.discriminator import OnlineLearner, Sets, recommended_pairs
from lib.dialog.environment import Store
from lib.dialog.perception import Shelf
from lib.dialog.reader import Reader
from lib.dialog.training import Networks, batches
from lib.nets.devices import device_of, seeded
from lib.nets.fitting import training

CHECKS = 25  # points on a learning curve


def fit_discriminator(
    nets: Networks,
    store: Store,
    reader: Reader,
    sets: Sets,
    rate: float,
    n_sessions: int,
    probe: tuple[pd.DataFrame, Shelf],
    seed: int,
) -> pd.DataFrame:
    """`probe` is held-out turns and their shelf. Nothing learns from it or stops by it."""
    learner = OnlineLearner(nets.discriminator, store, reader, sets, rate)
    turns, shelf = probe
    pairs, violates = recommended_pairs(turns, reader), truth(turns)

    def auc() -> float:
        return float(roc_auc_score(violates, pairs.costs(nets.discriminator, shelf).cpu()))

    curve = [{"sessions": 0, "auc": auc()}]
    agent = nets.agent(store, reader, Choice())
    state: list = [nets, learner.optimiser, learner.memory, curve]
    with seeded(seed + 1, device_of(nets)), training(nets):
        for done, played in batches(store, agent, n_sessions, f"discriminator ({sets})", state):
            loss = learner.learn(played)
            if done - curve[-1]["sessions"] >= n_sessions / CHECKS or done == n_sessions:
                curve.append({"sessions": done, "loss": loss, "auc": auc()})
    return pd.DataFrame(curve)


def truth(turns: pd.DataFrame) -> pd.Series:
    """For each recommendation, whether the item truly lacks something that had been asked for."""
    return turns.loc[turns["turn"] > 1, "violations"] > 0


def matching_costs(turns: pd.DataFrame, shelf: Shelf, reader: Reader) -> torch.Tensor:
    """The hard constraint that needs no learning: 1 if a predicted label differs from a request."""
    pairs = recommended_pairs(turns, reader)
    return ((pairs.asked > 0.5) & (shelf.one_hot(shelf.predicted)[pairs.item] == 0)).any(1).float()
