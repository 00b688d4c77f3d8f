"""Chapter 2: the constraint discriminator, trained online from scratch beside the pretrained recommender."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd
from sklearn.metrics import brier_score_loss, roc_auc_score

from lib.dialog.baselines import evaluate
from lib.dialog.discriminator import Sets, recommended_pairs
from lib.dialog.rcr import fit_discriminator, matching_costs, truth
from lib.dialog.recommender import Choice
from lib.runs.cache import cached
from lib.runs.weights import cached_fit
from lib.studies.settings import Results, Several, by_profile, parameter
from lib.studies.shoes import ShoeSettings, World, prepare, start


class Settings(ShoeSettings):
    methods: Several[Literal[Sets, "matching"]] = parameter(
        ("assumption1", "attributes", "matching"), "Any of assumption1, attributes, matching"
    )
    n_sessions: int = by_profile(
        2560, 19_200, 100_000, "That the discriminator learns from", ge=64, le=100_000_000
    )
    threshold: float = parameter(0.5, "A cost above this rejects a shoe", ge=0, le=1)


@dataclass(frozen=True)
class Outcome:
    curves: pd.DataFrame  # a row for each method and check
    turns: pd.DataFrame  # the held-out sessions
    pairs: pd.DataFrame  # a row for each method and recommendation in them


def run(settings: Settings) -> pd.DataFrame:
    return experiment(settings).table


def experiment(settings: Settings) -> Results:
    with settings.on_its_threads():
        world = prepare(settings)
        outcome = compare(world, settings)
        return Results(origin=world.origin, table=summarise(outcome), curves=outcome.curves)


def compare(world: World, settings: Settings) -> Outcome:
    seen, unseen, reader, seed = world.stores["seen"], world.stores["unseen"], world.reader, settings.seed
    turns = cached(evaluate, start(world, settings), unseen, reader, Choice(), settings.sessions)
    held_out = turns.loc[turns["turn"] > 1, ["session", "turn", "item"]].assign(violates=truth(turns))
    curves, pairs = [], []
    for method in settings.methods:
        if method == "matching":
            costs = matching_costs(turns, unseen.shelf, reader)
        else:
            nets, rate, probe = start(world, settings), settings.discriminator_rate, (turns, unseen.shelf)
            curve = cached_fit(
                fit_discriminator, nets, seen, reader, method, rate, settings.n_sessions, probe, seed
            )
            curves.append(curve.assign(method=method))
            costs = recommended_pairs(turns, reader).costs(nets.discriminator, unseen.shelf)
        cost = costs.cpu().numpy()
        pairs.append(held_out.assign(method=method, cost=cost, rejected=cost > settings.threshold))
    return Outcome(
        pd.concat(curves or [pd.DataFrame()], ignore_index=True), turns, pd.concat(pairs, ignore_index=True)
    )


def summarise(outcome: Outcome) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "method": method,
            "auc": roc_auc_score(rows["violates"], rows["cost"]),
            "brier": brier_score_loss(rows["violates"], rows["cost"]),
            "recall": rows.loc[rows["violates"], "rejected"].mean(),
            "false_alarms": rows.loc[~rows["violates"], "rejected"].mean(),
        }
        for method, rows in outcome.pairs.groupby("method", sort=False)
    )


def rejected_shoes(world: World, outcome: Outcome, seed: int) -> pd.DataFrame:
    """Pictures for `plots.gallery`: rejections drawn at random from third turns."""
    comments = outcome.turns[outcome.turns["turn"] < 3].groupby("session")["comment"].agg(list)
    rejected = (
        outcome.pairs.query("rejected and turn == 3")
        .sample(frac=1, random_state=seed)
        .groupby("method")
        .head(5)
    )
    return pd.DataFrame(
        [
            (
                pair.method,
                world.catalogues["unseen"].images[pair.item],
                f"C = {pair.cost:.2f}, {'a violation' if pair.violates else 'a false alarm'}",
                "\n".join(f"“{comment}”" for comment in comments[pair.session]),
            )
            for pair in rejected.sort_values("method", kind="stable").itertuples()
        ],
        columns=["row", "image", "title", "caption"],
    )
