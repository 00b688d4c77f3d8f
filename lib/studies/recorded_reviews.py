"""The records on reviews, arranged so that methods can be compared at equal violation rates."""

import numpy as np
import pandas as pd

from lib.report.statistics import means
from lib.studies.recorded import frame, records

PAPERS_SENTENCES = 444_000  # for training (section 5.2)


def training_sentences() -> int:
    """Of the records, which take as many of each label."""
    return 2 * records("yelp_table2")[0].parameters["train_lines"]


def as_printed() -> pd.DataFrame:
    """`rl` and `rcr` on equation 11 with no anchor, and with the discriminator's reward."""
    rows = frame("yelp_rewards", "metrics", "reward").query("reward == 'discriminator'")
    return rows.assign(method=rows["method"].str.removesuffix("_unanchored"))


def stopped_early() -> pd.DataFrame:
    """For each reward, unanchored RCR when it first meets α by the constraint's own count."""
    stages = frame("yelp_rewards", "stages", "reward", "alpha").query("method == 'rcr_unanchored'")
    first = stages.query("vr_constraint <= alpha").sort_values("step").groupby(["reward", "seed"]).head(1)
    return means(first[["reward", "step", "vr", "self_bleu4"]], ["reward"])


def frontier() -> pd.DataFrame:
    """A row for each method, α and seed. A method that has no α has a single point."""
    swept = frame("yelp_frontier", "metrics", "case").rename(columns={"case": "alpha"})
    printed = frame("yelp_adversarial", "metrics", "alpha").assign(method="rcr_as_printed")
    return pd.concat([printed, swept.assign(alpha=pd.to_numeric(swept["alpha"]))], ignore_index=True)


def at_rate(rows: pd.DataFrame, vr: float, scores: list[str]) -> pd.DataFrame:
    """Each seed's line, read off at the violation rate `vr`. A method whose lines miss that is left out."""
    read = []
    for (method, seed), line in rows.sort_values("vr").groupby(["method", "seed"]):
        values = {score: np.interp(vr, line["vr"], line[score], np.nan, np.nan) for score in scores}
        read.append({"method": method, "seed": seed, **values})
    return pd.DataFrame(read).groupby("method").filter(lambda seeds: seeds.notna().all(axis=None))


def at_rivals_rates() -> pd.DataFrame:
    """Each rival's BLEU, and that of every method whose lines pass through the rival's violation rate."""
    rows, scores, tables = frontier(), ["test_bleu4", "self_bleu4"], []
    for rival in ("finetune", "reject", "real"):
        own = rows[rows["method"] == rival]
        lines = at_rate(rows.dropna(subset="alpha"), own["vr"].mean(), scores)
        both = pd.concat([own, lines])[["method", *scores]]
        tables.append(means(both, ["method"]).assign(rate=own["vr"].mean()))
    return pd.concat(tables, ignore_index=True)


def accuracy_by_size() -> tuple[pd.Series, float]:
    """The constraint's on dev, by training sentences; and at the paper's size, if errors fall as a power."""
    rows = frame("yelp_classifier", "raters", "train_lines").query(
        "classifier == 'constraint' and on == 'dev'"
    )
    accuracy = rows.groupby(2 * rows["train_lines"])["accuracy"].mean()
    trend = np.polynomial.Polynomial.fit(np.log(accuracy.index), np.log(1 - accuracy), 1)
    return accuracy, 1 - float(np.exp(trend(np.log(PAPERS_SENTENCES))))
