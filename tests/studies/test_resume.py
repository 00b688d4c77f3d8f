"""Every training loop, stopped in the middle and started again through its study."""

import pandas as pd
import pytest

from lib import nets, stock
from lib.studies import discriminator, yelp, zappos

SHOES = {"n_sentences": 200, "epochs": 2, "start_sessions": 770, "n_sessions": 770, "eval_sessions": 20}
STUDIES = {
    zappos: (
        {
            **SHOES,
            "methods": "rcr,best",
            "n_sessions": 260,
            "reject_in_training": True,
            "retries": 5,
            "closer_epochs": 1,
        },
        6,
    ),
    discriminator: ({**SHOES, "methods": "attributes"}, 5),
    yelp: (
        {
            "train_lines": 200,
            "held_out_lines": 500,
            "epochs": 2,
            "n_steps": 5,
            "methods": "rcr",
            "reward": "discriminator",
        },
        6,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.__name__)
def test_training_resumes_from_a_checkpoint_to_the_same_numbers(study, few_shoes, monkeypatch, tmp_path):
    parameters, n_loops = STUDIES[study]
    settings, save, saved = study.Settings(**parameters), nets.TrainState._save, []

    def outcome(cache):
        monkeypatch.setenv("RECBOOK_CACHE", str(tmp_path / cache))
        return study.experiment(settings)

    def save_then_stop(state, done):
        save(state, done)
        saved.append((state.checkpoint, done))
        if done == 3:
            raise KeyboardInterrupt

    unbroken = outcome("unbroken")
    monkeypatch.setattr(nets, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(nets.TrainState, "_save", save_then_stop)
    monkeypatch.setattr(stock, "changes", lambda modules=None: {})  # or the patches would turn the cache off
    for _ in range(n_loops):
        with pytest.raises(KeyboardInterrupt):
            outcome("broken")
    resumed = outcome("broken")

    assert len(saved) == len(set(saved)), "no step was taken twice"
    for name in ("table", "curves"):
        pd.testing.assert_frame_equal(getattr(resumed, name), getattr(unbroken, name), check_exact=True)
    assert not list(tmp_path.rglob("*.checkpoint"))
    weights = [
        sorted(path.read_bytes() for path in (tmp_path / cache).rglob("*.safetensors"))
        for cache in ("unbroken", "broken")
    ]
    assert weights[0] == weights[1]
