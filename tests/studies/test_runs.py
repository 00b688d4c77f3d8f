import pandas as pd
import pytest

from lib.errors import InputError
from lib.studies import discriminator, imdp, shoes, yelp, zappos

SHOES = {"n_sentences": 500, "epochs": 1, "start_sessions": 64, "n_sessions": 64, "eval_sessions": 20}
TINY = {
    zappos: {**SHOES, "methods": "rcr"},
    discriminator: {**SHOES, "methods": "attributes"},
    yelp: {"epochs": 1, "n_steps": 3, "methods": "rcr"},
    imdp: {"n_segments": 3, "methods": "static", "questions": "none"},
}


@pytest.mark.slow
@pytest.mark.parametrize("study", TINY, ids=lambda study: study.__name__)
def test_a_seed_gives_the_same_numbers_from_any_state_of_the_cache(study, few_shoes, monkeypatch, tmp_path):
    def run(cache, seed):
        monkeypatch.setenv("RECBOOK_CACHE", str(tmp_path / cache))
        return study.run(study.Settings(seed=seed, **TINY[study])).drop(columns="seconds", errors="ignore")

    other_seed, after_other, warm, cold = run("a", 1), run("a", 0), run("a", 0), run("b", 0)
    pd.testing.assert_frame_equal(warm, cold, check_exact=True)
    pd.testing.assert_frame_equal(after_other, cold, check_exact=True)
    assert not other_seed.equals(cold)


@pytest.mark.slow
def test_validation_leaves_the_test_items_out(few_shoes):
    test, validation, by_product = (
        shoes.prepare(zappos.Settings(split=split, **SHOES)).catalogues
        for split in ("test", "validation", "test_by_product")
    )
    assert not set(by_product["unseen"].products) & {
        *by_product["seen"].products,
        *validation["unseen"].products,
    }
    assert {*validation["seen"].ids, *validation["unseen"].ids} == set(test["seen"].ids)
    assert not set(validation["seen"].products) & set(validation["unseen"].products)
    assert not set(test["seen"].ids) & set(test["unseen"].ids)


def test_too_many_items_a_turn_are_refused_before_any_work(empty_cache):
    with pytest.raises(InputError, match="k = 50"):
        zappos.run(zappos.Settings(k=50))
    assert not empty_cache.exists()


@pytest.mark.parametrize("study", TINY, ids=lambda study: study.__name__)
def test_missing_real_data_is_never_replaced_by_demo_data(study, tmp_path):
    with pytest.raises(InputError, match="is missing"):
        study.run(study.Settings(data_dir=tmp_path))
