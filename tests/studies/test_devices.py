"""What other hardware would refuse, checked on a CPU."""

import pytest
import torch
from torch.overrides import TorchFunctionMode

from lib import nets
from lib.nets import seeded
from lib.studies import discriminator, yelp, zappos

SHOES = {"n_sentences": 100, "epochs": 1, "start_sessions": 64, "n_sessions": 64, "eval_sessions": 10}
STUDIES = {
    zappos: {**SHOES, "closer_epochs": 1},
    discriminator: SHOES,
    yelp: {"train_lines": 100, "held_out_lines": 500, "epochs": 1, "n_steps": 2, "n_samples": 10},
}


def test_a_stage_draws_as_after_manual_seed_and_leaves_no_trace():
    before = torch.get_rng_state()
    with seeded(7):
        drawn = torch.rand(3)
    assert torch.equal(torch.get_rng_state(), before)
    assert torch.equal(drawn, torch.rand(3, generator=torch.Generator().manual_seed(7)))


class NoDoublesOnTheDevice(TorchFunctionMode):
    """As on Apple's GPUs. A tensor that is meant for the device is made with `device=`."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        assert not ((kwargs or {}).get("device") and getattr(result, "dtype", None) == torch.float64)
        return result


@pytest.mark.slow
@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.__name__)
def test_a_run_on_the_cpu_starts_no_card_and_sends_no_doubles(study, few_shoes, monkeypatch, empty_cache):
    def old_driver():
        raise RuntimeError("The NVIDIA driver on your system is too old")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr("torch.cuda.random.device_count", lambda: 2)
    monkeypatch.setattr("torch.cuda.random._lazy_init", old_driver)
    monkeypatch.setattr(nets, "SECONDS_BETWEEN", 0)
    with NoDoublesOnTheDevice():
        table = study.run(study.Settings(device="cpu", **STUDIES[study]))
    assert set(table["method"]) == set(study.Settings().methods)
