"""Chapter 4's table of methods."""

import sys
from types import SimpleNamespace

import pytest

from lib.errors import InputError
from lib.lagrangian import Multiplier
from lib.studies import yelp
from lib.textgen import outside
from lib.textgen.training import Reinforce, Tuning


@pytest.mark.parametrize(
    ("name", "multiplier", "anchor", "fluency"),
    [
        ("rl", Multiplier(0, 0, 0), 0.4, 1),
        ("rcr", Multiplier(0.2, 0.05, 3), 0.4, 1),
        ("rl_unanchored", Multiplier(0, 0, 0), 0, 1),
        ("rcr_unanchored", Multiplier(0.2, 0.05, 3), 0, 1),
        ("best", Multiplier(0.07, 0.05, 3), 0.4, -2),
    ],
)
def test_each_method_trains_with_its_own_parameters(cafe, monkeypatch, name, multiplier, anchor, fluency):
    shared = {"n_steps": 7, "policy_rate": 0.01, "multiplier_rate": 0.05, "lambda_max": 3, "anchor": 0.4}
    settings = yelp.Settings(alpha=0.2, best_alpha=0.07, best_fluency=-2, **shared)
    monkeypatch.setattr(yelp, "_finetuned", lambda *args: cafe.language_model)
    monkeypatch.setattr(yelp, "_tuned", lambda generator, how, *args: how)
    expected = Tuning(name, 7, Reinforce(0.01), multiplier, anchor, fluency)
    assert yelp.METHODS[name](name, cafe, settings) == expected


TINY = {"train_lines": 200, "held_out_lines": 500, "epochs": 1, "n_samples": 30}


@pytest.mark.slow
def test_scores_along_the_way_end_with_the_tables():
    settings = yelp.Settings(**TINY, methods="vae,rcr", n_steps=10, reward="bleu", score_stages=True)
    results = yelp.experiment(settings)
    stages = results.extras["stages"]
    assert stages["step"].tolist() == [1, 2, 4, 7, 10]
    assert stages["test_bleu2"].iloc[-1] == results.table["test_bleu2"].iloc[-1]
    assert stages["test_bleu2"].nunique() > 1


@pytest.mark.slow
def test_the_outside_judges_verdicts_reach_the_table_in_order(monkeypatch):
    def judge(sentences, **options):
        return [{"label": "NEGATIVE" if len(sentence) % 2 else "POSITIVE"} for sentence in sentences]

    monkeypatch.setitem(sys.modules, "transformers", SimpleNamespace(pipeline=lambda *_, **__: judge))
    monkeypatch.setattr(outside, "find_spec", lambda name: True)
    results = yelp.experiment(yelp.Settings(**TINY, methods="real", outside_judge=True))
    assert results.samples["vr_outside"].tolist() == (results.samples["sentence"].str.len() % 2).tolist()
    assert results.extras["raters"]["classifier"].iloc[-1] == "outside judge"


def test_the_outside_judge_is_refused_before_any_work_if_its_package_is_missing(monkeypatch):
    monkeypatch.setattr(outside, "find_spec", lambda name: None)
    monkeypatch.setattr(yelp, "prepare", None)
    settings = yelp.Settings(outside_judge=True)
    with pytest.raises(InputError, match=r"pip install .*judge"):
        yelp.experiment(settings)
