"""A rival that needs no RL: sample, and throw away what the classifier flags."""

import pandas as pd

from lib.errors import InputError
from lib.nets.words import Vocabulary
from lib.textgen.generator import Writer, generate
from lib.textgen.sentiment import Classifier, flags

MAX_ROUNDS = 50


def generate_rejecting(
    net: Writer, words: Vocabulary, rater: tuple[Classifier, Vocabulary], n: int, seed: int
) -> pd.DataFrame:
    kept: list[str] = []
    for number in range(MAX_ROUNDS):
        drawn = generate(net, words, max(n // 2, 100), seed * MAX_ROUNDS + number)["sentence"]
        kept += list(drawn[~flags(*rater, list(drawn))])
        if len(kept) >= n:
            return pd.DataFrame({"sentence": kept[:n]})
    raise InputError(
        "the constraint flags nearly every sample: leave reject out of methods, or train for longer"
    )
