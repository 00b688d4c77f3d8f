"""Chapter 3: RL, RL + Naive and RCR on shoes, beside random items and the supervised start."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd
from pydantic import Field

from lib.dialog.agents import Choice
from lib.dialog.discriminator import Sets
from lib.dialog.evaluation import evaluate, evaluate_random
from lib.dialog.sessions import session_scores
from lib.dialog.training import Constraint, Training, algorithm_1
from lib.lagrangian import Multiplier
from lib.report.intervals import means
from lib.runs.cache import cached
from lib.runs.weights import cached_fit
from lib.studies.settings import Several, by_profile
from lib.studies.shoes import ShoeSettings, World, evaluation_seed, prepare, start

Method = Literal["random", "start", "rl", "rl_naive", "rcr"]


class Settings(ShoeSettings):
    methods: Several[Method] = ("random", "start", "rl", "rl_naive", "rcr")
    n_sessions: int = by_profile(256, 6400, 100_000, ge=64, le=100_000_000)
    alpha: float = Field(0.5, ge=0, le=1)
    lambda_max: float = Field(1.0, ge=0)
    policy_rate: float = Field(3e-4, gt=0, le=1)
    multiplier_rate: float = Field(2e-4, gt=0, le=1)
    sets: Sets = "assumption1"
    cost_per_session: bool = False
    retries: int = Field(10, ge=0, le=1000)
    threshold: float = Field(0.5, ge=0, le=1)
    greedy: bool = False


@dataclass(frozen=True)
class Outcome:
    curves: pd.DataFrame  # a row for each method and training batch
    turns: pd.DataFrame  # a row for each method, catalogue and turn of evaluation


def run(settings: Settings) -> pd.DataFrame:
    return summarise(compare(prepare(settings), settings))


def compare(world: World, settings: Settings) -> Outcome:
    curves, turns = [], []
    sessions = settings.eval_sessions, evaluation_seed(settings), settings.seed
    for method in settings.methods:
        if method == "random":
            played = {"unseen": cached(evaluate_random, world.stores["unseen"], *sessions)}
        else:
            nets, how = start(world, settings), _training(method, settings)
            if method != "start":
                curve = cached_fit(algorithm_1, nets, world.stores["seen"], world.reader, how, settings.seed)
                curves.append(curve.assign(method=method))
            choice = replace(how.choice, greedy=settings.greedy)
            names = ("unseen", "seen") if method == "rcr" else ("unseen",)  # the rows of the paper's Table 1
            played = {
                name: cached(evaluate, nets, world.stores[name], world.reader, choice, *sessions)
                for name in names
            }
        turns += [frame.assign(method=method, catalogue=name) for name, frame in played.items()]
    return Outcome(
        pd.concat(curves or [pd.DataFrame()], ignore_index=True), pd.concat(turns, ignore_index=True)
    )


def scores(outcome: Outcome) -> pd.DataFrame:
    """A row for each method, catalogue and session."""
    return outcome.turns.groupby(["method", "catalogue"], sort=False).apply(session_scores).reset_index()


def summarise(outcome: Outcome) -> pd.DataFrame:
    return means(scores(outcome).drop(columns="session"), by=["method", "catalogue"])


def dialogues(world: World, outcome: Outcome, sessions: Iterable[int], n_turns: int = 5) -> pd.DataFrame:
    """Pictures for `plots.gallery`: a session's target and first turns, under the last method."""
    catalogue, turns = world.catalogues["unseen"], outcome.turns
    turns = turns[(turns["method"] == turns["method"].iloc[-1]) & (turns["catalogue"] == "unseen")]
    pictures = []
    for session in sessions:
        played = list(turns[turns["session"] == session].itertuples())
        last, target = played[-1], played[0].target
        row = f"{last.method}, session {session}\n{'found' if last.found else 'failed'} at turn {last.turn}"
        pictures.append(
            (row, catalogue.images[target], "target", catalogue.attributes.describe(catalogue.labels[target]))
        )
        for turn in played[:n_turns]:
            title = f"turn {turn.turn}" + (f", violates {turn.violations}" if turn.violations else "")
            pictures.append(
                (row, catalogue.images[turn.item], title, "found" if turn.found else f"“{turn.comment}”")
            )
    return pd.DataFrame(pictures, columns=["row", "image", "title", "caption"])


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


def _training(method: Method, settings: Settings) -> Training:
    """The baselines take none of the constraint's settings, so a sweep over those trains them once."""
    plain = Training(method, settings.n_sessions, settings.policy_rate, Choice(naive=method == "rl_naive"))
    if method != "rcr":
        return plain
    multiplier = Multiplier(settings.alpha, settings.multiplier_rate, settings.lambda_max)
    constraint = Constraint(multiplier, settings.discriminator_rate, settings.sets, settings.cost_per_session)
    return replace(
        plain, choice=Choice(retries=settings.retries, threshold=settings.threshold), constraint=constraint
    )
