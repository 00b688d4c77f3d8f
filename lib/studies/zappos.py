"""Chapter 3: RL, RL + Naive and RCR on shoes, beside their start, agents that need no RL, and your own."""

import inspect
import os
import pkgutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from lib.dialog.baselines import (
    evaluate,
    evaluate_posterior,
    evaluate_random,
    evaluate_ranking,
    play_sessions,
)
from lib.dialog.catalogue import Catalogue
from lib.dialog.closer import CloserLook, fit_closer_look, look_closer
from lib.dialog.discriminator import Sets
from lib.dialog.drawings import sketch
from lib.dialog.environment import Agent, Store, session_scores
from lib.dialog.language import Reader
from lib.dialog.perception import Shelf, accuracy
from lib.dialog.rcr import Constraint, Training, algorithm_1
from lib.dialog.recommender import Choice
from lib.errors import InputError
from lib.lagrangian import Multiplier
from lib.nets import build, seeded
from lib.report.statistics import means
from lib.runs.cache import cached
from lib.runs.fingerprint import fingerprint
from lib.runs.weights import cached_fit
from lib.studies.settings import Results, Several, by_profile, parameter
from lib.studies.shoes import ShoeSettings, World, prepare, start


@dataclass(frozen=True)
class Kit:
    """What a factory is given. It holds no label of an item that the agent will be scored on."""

    shelf: Shelf  # the items to recommend from
    images: list[bytes]  # and their image files
    training: Store  # the training items with their labels; `ShoppingEnv(training, n)` plays users of them
    training_images: list[bytes]
    reader: Reader
    k: int
    seed: int


def load_factory(name: str) -> Callable[[Kit], Agent]:
    """From the installed packages, `PYTHONPATH` or the current folder."""
    if (folder := os.environ.get("RECBOOK_STARTED_IN") or str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    try:
        factory = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"agent = {name!r} cannot be loaded as module:factory ({error})") from None
    if not callable(factory):
        raise InputError(f"agent = {name!r} must be module:factory, a function or class that takes a Kit")
    return factory


def source_fingerprint(name: str) -> str:
    """Of the file that defines the factory. A module with no file, such as a notebook's, has its name."""
    file = getattr(inspect.getmodule(load_factory(name)), "__file__", None)
    return fingerprint(Path(file).read_bytes() if file else name)[:12]


N_TURNS = 5  # of a session


def transcripts(turns: pd.DataFrame, catalogue: Catalogue, n_sessions: int) -> pd.DataFrame:
    """For each method, the first sessions and its first failure. Turn 0 is the target.

    Targets are random, so nothing but that failure is picked.
    """
    rows = []
    for method, played in turns[turns["catalogue"] == "unseen"].groupby("method", sort=False):
        found = played.groupby("session")["found"].any()
        for session in dict.fromkeys([*found.index[:n_sessions], *found.index[~found][: min(n_sessions, 1)]]):
            steps = list(played[played["session"] == session].itertuples())
            ending = f"{'found' if found[session] else 'failed'} at turn {len(steps)}"
            shown = [(step.turn, step.item, step.violations, step.comment) for step in steps[:N_TURNS]]
            for turn, item, *reaction in [(0, steps[0].target, 0, ""), *shown]:
                labels = catalogue.attributes.describe(catalogue.labels[item])
                rows.append((method, session, ending, turn, str(catalogue.ids[item]), labels, *reaction))
    columns = ["method", "session", "ending", "turn", "id", "labels", "violations", "comment"]
    return pd.DataFrame(rows, columns=columns)


def steps(transcript: pd.DataFrame, catalogue: Catalogue | None) -> dict[str, pd.DataFrame]:
    """For `controls.cards`: one session's target beside each method's item, for each turn."""
    shown = pictures(transcript, catalogue).set_index(transcript.index).assign(alt=transcript["labels"])
    playing = transcript["turn"] > 0
    shown.loc[playing, "title"] = transcript["method"] + ", " + transcript["ending"]
    shown["caption"] += transcript["violations"].map(lambda n: f" This shoe violates {n}." * bool(n))
    return {
        f"Turn {turn}": pd.concat([shown[~playing][:1], rows])
        for turn, rows in shown[playing].groupby(transcript["turn"])
    }


def pictures(transcript: pd.DataFrame, catalogue: Catalogue | None) -> pd.DataFrame:
    """For `plots.gallery`. An item that is not in `catalogue` is sketched from its labels."""
    images = dict(zip(catalogue.ids, catalogue.images, strict=True)) if catalogue else {}
    return pd.DataFrame(
        [
            (
                f"{step.method}, session {step.session}\n{step.ending}",
                images.get(step.id) or sketch(step.labels),
                f"turn {step.turn}" + f", violates {step.violations}" * bool(step.violations)
                if step.turn
                else "target",
                (f"“{step.comment}”" if step.comment else "found") if step.turn else step.labels,
            )
            for step in transcript.itertuples()
        ],
        columns=["row", "image", "title", "caption"],
    )


Method = Literal[
    "random", "start", "rl", "rl_naive", "rcr", "rcr_penalty", "rcr_rejection", "ranking", "best", "floor"
]


class Settings(ShoeSettings):
    methods: Several[Method] = parameter(
        ("random", "start", "rl", "rl_naive", "rcr", "ranking", "best", "floor"),
        "Any of random, start, rl, rl_naive, rcr, rcr_penalty, rcr_rejection, ranking, best, floor",
    )
    agent: str | None = parameter(None, '"module:factory", for a row of your own')
    n_sessions: int = by_profile(1024, 12_800, 100_000, "Of RL, for each method", ge=64, le=100_000_000)
    alpha: float = parameter(0.5, "The mean cost that is allowed", ge=0, le=1)
    lambda_max: float = parameter(1.0, "The cap on the multiplier", ge=0)
    policy_rate: float = parameter(1e-3, "η1", gt=0, le=1)
    multiplier_rate: float = parameter(2e-4, "η3, for each session", gt=0, le=1)
    discount: float = parameter(0.5, "Of later rewards, in the policy gradient", ge=0, lt=1)
    exploration: float = parameter(0.05, "The first weight of the entropy bonus", ge=0)
    sets: Sets = parameter("assumption1", "The discriminator's examples: assumption1 or attributes")
    cost_per_session: bool = parameter(False, "Average the cost within each session first")
    retries: int = parameter(10, "After the discriminator rejects a shoe; 0 for no rejection", ge=0, le=1000)
    threshold: float = parameter(0.5, "A cost above this rejects a shoe", ge=0, le=1)
    reject_in_training: bool = parameter(False, "And not only in evaluation")
    greedy: bool = parameter(False, "Evaluate the most probable values in place of a sample")
    repeats: bool = parameter(False, "In evaluation, a shoe may be shown again")
    closer_epochs: int = by_profile(3, 4, 6, "For the perception of best", ge=1, le=1000)
    n_dialogues: int = parameter(4, "Sessions to show and record, besides a failure", ge=0, le=10)

    def own_code(self) -> str | None:
        return source_fingerprint(self.agent) if self.agent else None


@dataclass(frozen=True)
class Outcome:
    curves: pd.DataFrame  # a row for each method and training batch
    turns: pd.DataFrame  # a row for each method, catalogue and turn of evaluation
    perception: pd.DataFrame  # a row for each network and catalogue: its accuracy on each attribute


def run(settings: Settings) -> pd.DataFrame:
    return experiment(settings).table


def experiment(settings: Settings) -> Results:
    with settings.on_its_threads():
        settings.own_code()  # an agent that cannot be loaded is refused before any work
        world = prepare(settings)
        outcome = compare(world, settings)
        return Results(origin=world.origin, table=summarise(outcome), curves=outcome.curves)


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
