"""`compare` on the project's own records, each wrapped as the notebook that a sweep would have left."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lib.report.statistics import differences
from lib.runs.notebooks import MEDIA_TYPE
from lib.studies import recorded
from lib.studies.comparison import compare


@pytest.fixture
def sweep(tmp_path):
    def of(records):
        for number, record in enumerate(records):
            cell = {"metadata": {}, "outputs": [{"data": {MEDIA_TYPE: json.loads(record.text())}}]}
            notebook = {"cells": [cell], "metadata": {"recbook": {"study": record.study}}}
            (tmp_path / f"{number}.ipynb").write_text(json.dumps(notebook))
        return tmp_path

    return of


def half_width(values):
    return stats.ttest_1samp(values, 0).confidence_interval().high - np.mean(values)


def test_shoes_are_paired_by_seed_and_by_session(sweep):
    records = [each for each in recorded.records("zappos_readings") if each.case == "closest"]
    table = compare(sweep(records), "rl_naive,credit=drawn").table.set_index("method")
    turns = {
        (each.parameters["methods"][0], each.parameters["seed"]): np.array(each.extras["sessions"][0]["ni"])
        for each in records
    }
    gaps = np.array([turns["rcr", seed] - turns["rl_naive", seed] for seed in range(3)])
    expected = np.hypot(half_width(gaps.mean(1)), np.mean([half_width(row) for row in gaps]))
    assert table.loc["rcr", ["d_ni", "d_ni_ci"]].tolist() == pytest.approx([gaps.mean(), expected])
    ours = (
        recorded.unseen("zappos_readings", "case").query("case == 'closest'").groupby("method")["sr10"].mean()
    )
    assert table["sr10"].to_dict() == pytest.approx(ours.to_dict())


def test_records_without_sessions_are_paired_by_seed(sweep):
    row = compare(sweep(recorded.records("zappos_supervised")), "rl").table.set_index("arm").loc["rcr"]
    turns = recorded.unseen("zappos_supervised").pivot(index="seed", columns="method", values="ni")
    assert row["d_ni_ci"] == pytest.approx(half_width(turns["rcr"] - turns["rl"]))
    assert row["ni_ci"] > half_width(turns["rcr"]), "a run's own interval counts too"


def test_rules_are_paired_by_instance_and_other_data_is_noticed(sweep):
    records = [each for each in recorded.records("imdp_table1") if "static" in each.parameters["methods"]]
    found = compare(sweep(records), "static")
    scores = (
        recorded.frame("imdp_table1").query("log == 'clothes'").pivot_table("score", "instance", "method")
    )
    row = found.table.query("method == 'best' and log == 'clothes'").iloc[0]
    assert row["d_score_ci"] == pytest.approx(half_width(scores["best"] - scores["static"]))
    assert any("different data" in note for note in found.notes)


def test_the_interval_covers_the_truth_when_seeds_and_units_both_matter():
    rng, covered = np.random.default_rng(0), []
    index = pd.MultiIndex.from_product([["a", "b"], range(3), range(20)], names=["method", "seed", "unit"])
    for _ in range(60):
        luck = rng.normal(size=(2, 3, 1)) + 5 * rng.normal(size=(2, 1, 20)) + rng.normal(size=(2, 3, 20))
        row = differences(pd.DataFrame({"x": luck.ravel()}, index).reset_index(), [("a", "b")], "unit").iloc[
            0
        ]
        covered.append(abs(row["x"]) < row["x_ci"])
    assert np.mean(covered) >= 0.9
