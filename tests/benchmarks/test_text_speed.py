import os
import time
from pathlib import Path

import numpy as np
import pytest
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

from lib.textgen.data import read_yelp
from lib.textgen.metrics import ORDERS, bleu

DATA = os.environ.get("RECBOOK_DATA")
pytestmark = [pytest.mark.benchmark, pytest.mark.skipif(not DATA, reason="needs RECBOOK_DATA")]


def test_one_seed_from_an_empty_cache(timed, root, tmp_path):
    parameters = "-p profile paper -p train_lines 30000 -p methods rl,rcr"
    command = f"papermill notebooks/04_yelp_text_generation.ipynb {tmp_path}/out.ipynb {parameters}"
    seconds, gigabytes = timed(command, root, RECBOOK_CACHE=str(tmp_path), RECBOOK_DATA=DATA)
    print(f"\npretraining, RL, RCR and evaluation: {seconds:.0f} s, {gigabytes:.1f} GB")


def test_bleu_against_nltk_and_fast_bleu():
    corpus = read_yelp(Path(DATA))
    samples, references = corpus.dev.positive[:10_000], corpus.test.positive
    weights, words = {n: (1 / n,) * n for n in ORDERS}, [reference.split() for reference in references]
    began = time.perf_counter()
    ours = bleu(samples, references)
    seconds = time.perf_counter() - began
    print(f"\n{len(samples):,} samples against {len(references):,} references: {seconds:.2f} s")

    began = time.perf_counter()
    nltks = [
        sentence_bleu(words, s.split(), [*weights.values()], SmoothingFunction().method1) for s in samples[:3]
    ]
    print(f"NLTK: {(time.perf_counter() - began) / 3:.1f} s for each sample")
    np.testing.assert_allclose(ours[:3], nltks, atol=1e-9, rtol=0)

    peer = pytest.importorskip("fast_bleu")  # it has no wheels, so it is not in the benchmark extra
    began = time.perf_counter()
    scores = peer.BLEU(words, weights).get_score([sample.split() for sample in samples])
    theirs, apart = time.perf_counter() - began, np.abs(ours - np.array([scores[n] for n in ORDERS]).T).max()
    print(f"fast-bleu: {theirs:.2f} s, which is {theirs / seconds:.1f} times ours; at most {apart:.0e} apart")
