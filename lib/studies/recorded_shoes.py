"""The records on shoes, arranged so that a gain has a direction, a size and the readings that give it."""

import pandas as pd

from lib.report.statistics import differences, over_seeds
from lib.studies.recorded import frame, unseen

PAIRS = {  # the three claims of Table 1
    "RCR over RL": ("rcr", "rl"),
    "Naive over RL": ("rl_naive", "rl"),
    "RCR over Naive": ("rcr", "rl_naive"),
}
LEARNERS = {"reinforce": "the paper's learner", "ppo": "our learner"}


def turns_saved() -> pd.DataFrame:
    """For each reading and each of `PAIRS`, how many fewer turns the first method needs on unseen shoes.

    The closest reading comes first, and then the others by RCR's gain over RL.
    """
    changes = pd.concat(
        differences(rows, list(PAIRS.values())).assign(reading=reading, pair=list(PAIRS))
        for reading, rows in unseen("zappos_readings", "case").groupby("case")
    )
    table = changes[["reading", "pair"]].assign(saved=-changes["ni"], saved_ci=changes["ni_ci"])
    gains = table.query("pair == 'RCR over RL'").set_index("reading")["saved"].drop("closest")
    order = ["closest", *gains.sort_values(ascending=False).index]
    return table.set_index("reading").loc[order].reset_index()


def turns_by_reading() -> pd.DataFrame:
    """Mean NI on unseen shoes, with a row for each reading and a column for each method."""
    return unseen("zappos_readings", "case").pivot_table("ni", "case", "method")


def budget() -> pd.DataFrame:
    """NI on unseen shoes for each learner, method and number of training sessions."""
    stages = frame("zappos_budget", "stages", "learner")
    table = over_seeds(stages, "learner", "method", "sessions").replace({"learner": LEARNERS})
    order = [*LEARNERS.values(), "rl", "rl_naive", "rcr", "rcr_penalty", "rcr_rejection"]
    return table.sort_values(["learner", "method"], key=lambda names: names.map(order.index), kind="stable")
