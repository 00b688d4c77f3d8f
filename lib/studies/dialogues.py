"""Dialogues as text that a record can keep, and as pictures."""

import pandas as pd

from lib.dialog.catalogue import Catalogue
from lib.dialog.drawings import sketch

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
