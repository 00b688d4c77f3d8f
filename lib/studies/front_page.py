"""The verdicts as a reader first meets them: a word, the paper's level beside ours, and a sentence."""

import pandas as pd

from lib.report.page import literal
from lib.studies import recorded, recorded_reviews, scorecard


def cards(claims: pd.DataFrame) -> str:
    """Markdown, from rows of `scorecard()`. Its links start in `notebooks/evidence/`."""
    ours, texts = levels(), []
    for claim in claims.itertuples():
        lines = [
            f'<div class="claim {claim.verdict.replace(" ", "-")}">',
            f'<span class="verdict">{claim.marked}</span> **{literal(claim.claim)}**',
            f"- *The paper ({claim.where}):* {literal(claim.theirs)}."
            + (f"\n- *Ours:* {literal(ours.get(claim.id, claim.found))}." if claim.found else "")
            # A sentence was written for one verdict, and other records may give another.
            + f"\n- {literal(claim.says.get(claim.verdict, ''))} [Evidence]({claim.evidence})",
            "</div>",
        ]
        texts.append("\n\n".join(lines))
    return "\n\n".join(texts)


def tally(claims: pd.DataFrame) -> str:
    counts = claims["verdict"].value_counts()
    return ", ".join(f"{counts[word]} {word}" for word in scorecard.MARKS if word in counts)


def levels() -> dict[str, str]:
    """Our figures in the form of each claim's `theirs`, where its checks give differences."""
    return _shoes() | _reviews() | _rules()


def _shoes() -> dict[str, str]:
    table = recorded.frame("zappos_table1").groupby(["catalogue", "method"]).mean(numeric_only=True)
    rl, naive, rcr = (table.loc["unseen", method] for method in ("rl", "rl_naive", "rcr"))
    rates = f"{rcr.sr10:.0%}, {rcr.sr20:.0%} and {rcr.sr30:.0%}"
    early = scorecard.early_training().groupby("method")["ni"].mean()
    caps = scorecard.by_cap().mean()
    dialogues, labels = scorecard.by_sets().groupby("case")["ni"].mean()

    def against(one: pd.Series, other: pd.Series) -> str:
        turns = f"{one.ni:.1f} turns against {other.ni:.1f}"
        return f"{turns}, and {one.nv:.1f} violations against {other.nv:.1f}"

    return {
        "rcr-beats-rl": against(rcr, rl),
        "rcr-beats-naive": against(rcr, naive),
        "naive-beats-rl": against(naive, rl),
        "rcr-level": f"{rates}; {rcr.ni:.1f} turns; {rcr.nv:.1f} violations",
        "rcr-generalises": f"{rcr.ni:.1f} turns on unseen shoes, and {table.ni.seen.rcr:.1f} on seen ones",
        "rcr-learns-faster": f"{early.rcr:.1f} turns against {early.rl:.1f}, as means over early training",
        "lambda-max": ", ".join(f"{turns:.1f} turns at {cap:g}" for cap, turns in caps.items()),
        "sets-alike": f"{dialogues:.1f} turns from dialogues, and {labels:.1f} from labels",
    }


def _reviews() -> dict[str, str]:
    table = recorded_reviews.as_printed().groupby("method").mean(numeric_only=True)
    rcr, rl = table.loc["rcr"], table.loc["rl"]
    return {
        "text-violations": f"{rcr.vr:.1%} against {rl.vr:.1%}",
        "text-quality": f"test-BLEU-4 {rcr.test_bleu4:.3f} against {rl.test_bleu4:.3f}",
        "text-variety": f"self-BLEU-4 {rcr.self_bleu4:.3f} against {rl.self_bleu4:.3f}",
    }


def _rules() -> dict[str, str]:
    score = recorded.rules_table().query("log == 'tours2018'").groupby("method")["score"].mean()
    milp, kept = f"{score.milp_3min:.1%}", "ignoring that still wins {:.1%} of the lead or more, on each log"
    return {
        "relaxation-weak": f"a score of {score.relaxation:.1%}, against the MILP's {milp}",
        "imdp-beats-baselines": f"{milp}, against {score.static:.1%} and {score.iterated:.1%}",
        "traffic-matters": kept.format(scorecard.lead_kept().min()),
        "traffic-matters-browsing": kept.format(scorecard.lead_kept(browsing=True).min()),
        "half-the-gain": milp,
    }
