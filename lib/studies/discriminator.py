"""Chapter 2: the constraint discriminator, trained online from scratch beside the pretrained recommender."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pandas as pd
from sklearn.metrics import brier_score_loss, roc_auc_score
from torch import Tensor

from lib.dialog.catalogue import Catalogue
from lib.dialog.discriminator import SETS, Dialogues, matching_costs
from lib.dialog.environment import as_arrays
from lib.dialog.rcr import evaluate, fit_discriminator
from lib.dialog.recommender import Choice
from lib.report.statistics import half_width
from lib.runs.cache import cached
from lib.runs.weights import cached_fit
from lib.studies.settings import Results, Several, by_profile, from_table, parameter
from lib.studies.shoes import ShoeSettings, World, joined_curves, prepare, start

N_REJECTED = 5  # pictures for each method
N_GROUPS = 10  # of sessions, for intervals: the proposals of one session are far from independent


def _learned(
    sets: str, world: World, held_out: Dialogues, settings: "Settings"
) -> tuple[Tensor, pd.DataFrame]:
    nets, seen, unseen = start(world, settings), world.tasks["seen"], world.tasks["unseen"].perception
    rate, probe = settings.discriminator_rate, (held_out.turns, unseen)
    curve = cached_fit(
        fit_discriminator, nets, seen, world.reader, sets, rate, settings.n_sessions, probe, settings.seed
    )
    return held_out.recommendations().costs(nets.discriminator, unseen), curve


def _matching(world: World, held_out: Dialogues, settings: "Settings") -> tuple[Tensor, pd.DataFrame]:
    return matching_costs(held_out.recommendations(), world.tasks["unseen"].perception), pd.DataFrame()


# A method gives the cost of each held-out recommendation, and its learning curve.
METHODS: dict[str, Callable[[World, Dialogues, "Settings"], tuple[Tensor, pd.DataFrame]]] = {
    **{name: partial(_learned, name) for name in SETS},
    "matching": _matching,
}


class Settings(ShoeSettings):
    methods: Several[str] = from_table(METHODS, METHODS, "The tests for a violation to compare")
    start_sessions: int = by_profile(
        2560, 25_600, 50_000, "Sessions of supervised training for the recommender", ge=0, le=100_000_000
    )
    n_sessions: int = by_profile(
        2560, 19_200, 100_000, "Sessions that the discriminator learns from", ge=64, le=100_000_000
    )
    threshold: float = parameter(0.5, "A cost above this rejects a shoe", ge=0, le=1)


@dataclass(frozen=True, kw_only=True)
class DiscriminatorResults(Results):
    pairs: pd.DataFrame  # a row for each method and held-out recommendation
    rejected: pd.DataFrame  # some of them, for `plots.gallery`


def run(settings: Settings) -> pd.DataFrame:
    return experiment(settings).table


def experiment(settings: Settings) -> DiscriminatorResults:
    with settings.on_its_threads():
        world = prepare(settings)
        nets, unseen = start(world, settings), world.tasks["unseen"]
        turns = cached(evaluate, nets, unseen, world.reader, Choice(), settings.sessions)
        held_out = Dialogues(as_arrays(turns), world.reader)
        shown = turns.loc[turns["turn"] > 1, ["session", "turn", "item"]]
        shown = shown.assign(violates=held_out.violates().cpu().numpy(), group=shown["session"] % N_GROUPS)
        curves, judged = {}, []
        for method in settings.methods:
            costs, curves[method] = METHODS[method](world, held_out, settings)
            cost = costs.cpu().numpy()
            judged.append(shown.assign(method=method, cost=cost, rejected=cost > settings.threshold))
    pairs = pd.concat(judged, ignore_index=True)
    return DiscriminatorResults(
        origin=world.origin,
        table=_table(pairs),
        curves=joined_curves(curves),
        pairs=pairs,
        rejected=_rejected_shoes(pairs, turns, world.catalogues["unseen"], settings.seed),
    )


def _table(pairs: pd.DataFrame) -> pd.DataFrame:
    """Each method's scores on all proposals, with intervals from their spread over groups of sessions."""
    mixed = pairs.groupby(["method", "group"]).filter(lambda rows: rows["violates"].nunique() == 2)
    spread = mixed.groupby(["method", "group"]).apply(_scores).groupby("method").agg(half_width)
    return pairs.groupby("method", sort=False).apply(_scores).join(spread.add_suffix("_ci")).reset_index()


def _scores(rows: pd.DataFrame) -> pd.Series:
    return pd.Series(
        {
            "auc": roc_auc_score(rows["violates"], rows["cost"]),
            "brier": brier_score_loss(rows["violates"], rows["cost"]),
            "recall": rows.loc[rows["violates"], "rejected"].mean(),
            "false_alarms": rows.loc[~rows["violates"], "rejected"].mean(),
        }
    )


def _rejected_shoes(
    pairs: pd.DataFrame, turns: pd.DataFrame, catalogue: Catalogue, seed: int
) -> pd.DataFrame:
    """Drawn at random from third turns."""
    comments = turns[turns["turn"] < 3].groupby("session")["comment"].agg(list)
    shuffled = pairs.query("rejected and turn == 3").sample(frac=1, random_state=seed)
    drawn = shuffled.groupby("method").head(N_REJECTED).sort_values("method", kind="stable")
    rows = []
    for pair in drawn.itertuples():
        title = f"C = {pair.cost:.2f}, {'a violation' if pair.violates else 'a false alarm'}"
        caption = "\n".join(f"“{comment}”" for comment in comments[pair.session])
        rows.append((pair.method, catalogue.images[pair.item], title, caption))
    return pd.DataFrame(rows, columns=["row", "image", "title", "caption"])
