"""Chapter 3: RL, RL + Naive and RCR on shoes, beside their start, agents that need no RL, and your own."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from lib.dialog.agents import Choice
from lib.dialog.closer import CloserLook, fit_closer_look, look_closer
from lib.dialog.discriminator import Sets
from lib.dialog.environment import Store
from lib.dialog.evaluation import (
    evaluate,
    evaluate_posterior,
    evaluate_random,
    evaluate_ranking,
    play_sessions,
)
from lib.dialog.perception import accuracy
from lib.dialog.sessions import session_scores
from lib.dialog.training import Constraint, Training, algorithm_1
from lib.errors import InputError
from lib.lagrangian import Multiplier
from lib.nets.devices import seeded
from lib.nets.fitting import build
from lib.report.intervals import means
from lib.runs.cache import cached
from lib.runs.weights import cached_fit
from lib.studies.own_agent import Kit, load_factory, source_fingerprint
from lib.studies.settings import Several, by_profile
from lib.studies.shoes import ShoeSettings, World, prepare, start

Method = Literal[
    "random", "start", "rl", "rl_naive", "rcr", "rcr_penalty", "rcr_rejection", "ranking", "best", "floor"
]


class Settings(ShoeSettings):
    methods: Several[Method] = ("random", "start", "rl", "rl_naive", "rcr", "ranking", "best", "floor")
    agent: str | None = None
    n_sessions: int = by_profile(1024, 12_800, 100_000, ge=64, le=100_000_000)
    alpha: float = Field(0.5, ge=0, le=1)
    lambda_max: float = Field(1.0, ge=0)
    policy_rate: float = Field(1e-3, gt=0, le=1)
    multiplier_rate: float = Field(2e-4, gt=0, le=1)
    discount: float = Field(0.5, ge=0, lt=1)
    exploration: float = Field(0.05, ge=0)
    sets: Sets = "assumption1"
    cost_per_session: bool = False
    retries: int = Field(10, ge=0, le=1000)
    threshold: float = Field(0.5, ge=0, le=1)
    reject_in_training: bool = False
    greedy: bool = False
    repeats: bool = False
    closer_epochs: int = by_profile(3, 4, 6, ge=1, le=1000)
    n_dialogues: int = Field(4, ge=0, le=10)

    def own_code(self) -> str | None:
        return source_fingerprint(self.agent) if self.agent else None


@dataclass(frozen=True)
class Outcome:
    curves: pd.DataFrame  # a row for each method and training batch
    turns: pd.DataFrame  # a row for each method, catalogue and turn of evaluation
    perception: pd.DataFrame  # a row for each network and catalogue: its accuracy on each attribute


def run(settings: Settings) -> pd.DataFrame:
    settings.own_code()  # an agent that cannot be loaded is refused before any work
    return summarise(compare(prepare(settings), settings))


def compare(world: World, settings: Settings) -> Outcome:
    stores = {
        name: replace(store, rules=replace(store.rules, repeats=settings.repeats))
        for name, store in world.stores.items()
    }
    curves, turns = [], []
    predictions = {("AttrNet", name): store.shelf.predicted.cpu().numpy() for name, store in stores.items()}
    seen, unseen, reader, sessions = world.stores["seen"], stores["unseen"], world.reader, settings.sessions
    own = [_play_own(settings.agent, world, unseen, settings)] if settings.agent else []
    for method in settings.methods:
        if method == "random":
            played = {"unseen": cached(evaluate_random, unseen, sessions)}
        elif method == "ranking":
            played = {"unseen": cached(evaluate_ranking, unseen, reader, sessions)}
        elif method == "best":
            beliefs = closer_beliefs(world, settings)
            predictions["closer look", "unseen"] = beliefs[:, :, 1:].argmax(2)
            played = {"unseen": cached(evaluate_posterior, beliefs, seen.labels, unseen, reader, sessions)}
        elif method == "floor":  # the same agent with the true labels
            beliefs = np.eye(max(unseen.shelf.attributes.sizes) + 1, dtype=np.float32)[unseen.labels + 1]
            played = {"unseen": cached(evaluate_posterior, beliefs, seen.labels, unseen, reader, sessions)}
        else:
            nets = start(world, settings)
            if method != "start":
                how = training(method, settings)
                curve = cached_fit(algorithm_1, nets, seen, reader, how, settings.seed)
                curves.append(curve.assign(method=method))
            choice = replace(_choice(method, settings), greedy=settings.greedy)
            names = ("unseen", "seen") if method == "rcr" else ("unseen",)  # the rows of the paper's Table 1
            played = {name: cached(evaluate, nets, stores[name], reader, choice, sessions) for name in names}
        turns += [frame.assign(method=method, catalogue=name) for name, frame in played.items()]
    right = {
        key: accuracy(labels, stores[key[1]].labels, seen.shelf.attributes)
        for key, labels in predictions.items()
    }
    return Outcome(
        pd.concat(curves or [pd.DataFrame()], ignore_index=True),
        pd.concat(turns + own, ignore_index=True),
        pd.DataFrame(right).T.reset_index(names=["network", "shelf"]),
    )


def scores(outcome: Outcome) -> pd.DataFrame:
    """A row for each method, catalogue and session."""
    return outcome.turns.groupby(["method", "catalogue"], sort=False).apply(session_scores).reset_index()


def summarise(outcome: Outcome) -> pd.DataFrame:
    return means(scores(outcome).drop(columns="session"), by=["method", "catalogue"])


def gain(outcome: Outcome, over: Method) -> pd.DataFrame:
    """Each method's NI and NV less those of `over`, session by session. Empty if `over` was not run."""
    unseen = scores(outcome).query("catalogue == 'unseen'")
    paired = unseen[unseen["method"] != over].merge(
        unseen[unseen["method"] == over], on="session", suffixes=("", "_0")
    )
    return means(
        paired[["method"]].assign(ni=paired["ni"] - paired["ni_0"], nv=paired["nv"] - paired["nv_0"]),
        by=["method"],
    )


def closer_beliefs(world: World, settings: Settings) -> np.ndarray:
    """(unseen items, attributes, labels): what `best` believes. Label 0 is none."""
    seen, known = world.catalogues["seen"], world.pictures.features("seen", pooled=False)
    net = build(lambda: CloserLook(seen.attributes), settings.seed, settings.torch_device)
    cached_fit(fit_closer_look, net, known, seen.labels, seen.products, settings.closer_epochs, settings.seed)
    return cached(look_closer, net, world.pictures.features("unseen", pooled=False), known, seen.labels)


def training(method: Method, settings: Settings) -> Training:
    """It holds only what bears on `method`, so that runs which differ in the rest share their training."""
    choice = _choice(method, settings)
    choice = choice if settings.reject_in_training else Choice(naive=choice.naive)
    plain = Training(
        settings.n_sessions, settings.policy_rate, choice, settings.discount, settings.exploration
    )
    if not method.startswith("rcr"):
        return plain
    cap = 0.0 if method == "rcr_rejection" else settings.lambda_max
    multiplier = Multiplier(settings.alpha, settings.multiplier_rate, cap)
    constraint = Constraint(multiplier, settings.discriminator_rate, settings.sets, settings.cost_per_session)
    return replace(plain, constraint=constraint)


def _choice(method: Method, settings: Settings) -> Choice:
    if method in ("rcr", "rcr_rejection"):
        return Choice(retries=settings.retries, threshold=settings.threshold)
    return Choice(naive=method == "rl_naive")


def _play_own(name: str, world: World, store: Store, settings: Settings) -> pd.DataFrame:
    """Never cached, as the cache cannot tell when code outside `lib` has changed."""
    seen, unseen = (world.catalogues[side].images for side in ("seen", "unseen"))
    kit = Kit(store.shelf, unseen, world.stores["seen"], seen, world.reader, settings.k, settings.seed)
    with seeded(settings.seed, settings.torch_device):
        agent = load_factory(name)(kit)
    if not (hasattr(agent, "begin") and hasattr(agent, "recommend")):
        raise InputError(f"agent = {name!r} gave {agent!r}, and an agent has the methods begin and recommend")
    return play_sessions(agent, store, settings.sessions).assign(method=name, catalogue="unseen")
