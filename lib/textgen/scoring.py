"""The columns of the paper's Table 2, and the signs of a collapsed generator."""

import numpy as np
import pandas as pd

from lib.nets.words import Vocabulary
from lib.textgen.bleu import ORDERS, bleu, self_bleu
from lib.textgen.corpus import Reviews
from lib.textgen.sentiment import Classifier, flags

SELF_BLEU_SAMPLES = 1000

Rater = tuple[Classifier, Vocabulary]


def score_sentences(
    sentences: list[str], references: list[str], training: list[str], judge: Rater, constraint: Rater
) -> pd.DataFrame:
    """A row for each sentence. Self-BLEU is among the first thousand, and empty for the rest."""
    test = pd.DataFrame(bleu(sentences, references), columns=[f"test_bleu{n}" for n in ORDERS])
    own = pd.DataFrame(self_bleu(sentences[:SELF_BLEU_SAMPLES]), columns=[f"self_bleu{n}" for n in ORDERS])
    return test.join(own.drop(columns="self_bleu5")).assign(
        vr=flags(*judge, sentences).astype(float),
        vr_constraint=flags(*constraint, sentences).astype(float),
        length=[len(sentence.split()) for sentence in sentences],
        repeated=pd.Series(sentences).duplicated().astype(float),
        copied=pd.Series(sentences).isin(training).astype(float),
        **{f"distinct{n}": distinct(sentences, n) for n in (1, 2, 3)},
        sentence=sentences,
    )


def distinct(sentences: list[str], n: int) -> float:
    """Different runs of n words, as a share of all such runs. It falls as the sample grows."""
    runs = [tuple(words[i : i + n]) for words in map(str.split, sentences) for i in range(len(words) - n + 1)]
    return len(set(runs)) / max(len(runs), 1)


def score_rater(rater: Rater, reviews: Reviews) -> pd.DataFrame:
    flagged, negative = flags(*rater, reviews.sentences), np.array(reviews.is_negative)
    rates = {"accuracy": flagged == negative, "recall": flagged[negative], "false_alarms": flagged[~negative]}
    return pd.DataFrame([{"sentences": len(negative)} | {name: hits.mean() for name, hits in rates.items()}])
