"""The records on shoes, arranged so that a gain has a direction, a size and the readings that give it."""

import pandas as pd

from lib.studies.recorded import differences, unseen

PAIRS = [("rcr", "rl"), ("rl_naive", "rl"), ("rcr", "rl_naive")]  # the three claims of Table 1
SET_UPS = {
    "closest reading": "zappos_table1",
    "PPO from random weights": "zappos_scratch",
    "PPO after a supervised start": "zappos_supervised",
}


def turns_saved() -> pd.DataFrame:
    """For each reading and each of `PAIRS`, how many fewer turns the first method needs on unseen shoes."""
    changes = pd.concat(
        differences(unseen(record), PAIRS).assign(reading=reading) for reading, record in SET_UPS.items()
    )
    pair = changes["method"].str.replace("−", "over")
    saved = {"pair": pair, "saved": -changes["ni"], "saved_ci": changes["ni_ci"]}
    return changes[["reading"]].assign(**saved).reset_index(drop=True)
