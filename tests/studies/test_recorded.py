import io
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lib.dialog.drawings import draw_catalogue
from lib.errors import InputError
from lib.project import RECORDS
from lib.report import statistics
from lib.runs.grid import points, pop_options
from lib.runs.notebooks import Notebook, Record
from lib.runs.reproduce import Recipe, records_table
from lib.studies import recorded, recorded_reviews, zappos
from lib.studies.plan import settings_of

ROWS = pd.DataFrame(
    {"method": list("aaabbb"), "seed": [0, 1, 2, 2, 1, 0], "ni": [1.0, 2, 6, 7, 2.5, 3], "ni_ci": 4.0}
)


def test_an_interval_covers_seeds_and_sessions():
    row = statistics.over_seeds(ROWS, "method").iloc[0]
    over_seeds = stats.ttest_1samp([1, 2, 6], 0).confidence_interval().high - 3
    assert [row["ni"], row["ni_ci"]] == pytest.approx([3, (over_seeds**2 + 16) ** 0.5])


def test_a_difference_is_paired_by_seed():
    row = statistics.differences(ROWS, [("a", "b")]).iloc[0]
    expected = stats.ttest_rel([1, 2, 6], [3, 2.5, 7]).confidence_interval()
    assert [row["ni"] - row["ni_ci"], row["ni"] + row["ni_ci"]] == pytest.approx(expected)


def test_lines_are_read_off_at_one_violation_rate_and_never_extrapolated():
    lines = pd.DataFrame(
        {"method": list("aabb"), "seed": 0, "vr": [0.1, 0.02, 0.05, 0.2], "bleu": [0.2, 0.6, 1, 1]}
    )
    read = recorded_reviews.at_rate(lines, 0.04, ["bleu"])
    assert (read["method"].item(), read["bleu"].item()) == ("a", pytest.approx(0.5))


def test_missing_records_are_named():
    with pytest.raises(InputError, match="recbook reproduce"):
        recorded.frame("nothing")


@pytest.mark.parametrize("name", [path.stem for path in sorted(RECORDS.glob("*.csv"))])
def test_a_committed_table_is_whole_and_made_from_its_records(root, name):
    recipe, records = Recipe.read(root / f"data/grids/{name}.yaml"), recorded.records(name)
    sources = [*root.glob("lib/studies/*.py"), *root.glob("notebooks/**/*.ipynb")]
    if any(
        re.search(rf'(?<!published\()(?<!downloads\()"{name}"', path.read_text().replace('\\"', '"'))
        for path in sources
    ):
        assert len(records) == sum(len(points(grid)) for _, grid in recipe.grids), (
            "what the book shows is whole"
        )
    assert all(record.real_data and record.parameters["profile"] == "paper" for record in records)
    assert all(Record.read(record.text().encode(), name) == record for record in records)
    made = pd.read_csv(io.StringIO(records_table(recipe, records).to_csv(index=False)))
    pd.testing.assert_frame_equal(pd.read_csv(RECORDS / f"{name}.csv"), made)


@pytest.mark.parametrize("name", [path.stem for path in sorted(RECORDS.glob("[zy]*.csv"))])
def test_a_grid_asks_for_what_its_records_ran_whatever_the_defaults_have_become(root, name):
    recipe = Recipe.read(root / f"data/grids/{name}.yaml")
    study = settings_of(Notebook.read(root / "notebooks" / recipe.notebook))

    def parameters(point):
        options = pop_options(point)
        return study(**point, **({"options": options} if options else {})).model_dump(mode="json")

    asked = [(case, parameters(point)) for case, grid in recipe.grids for point in points(grid)]
    for record in recorded.records(name):
        names = record.parameters.keys() - {"data_dir", "n_items"}  # our copy lacks one image
        assert any(
            case == record.case and all(now[n] == record.parameters[n] for n in names) for case, now in asked
        )


def test_dialogues_are_the_first_sessions_and_the_first_failure():
    catalogue = draw_catalogue(10, np.random.default_rng(0))
    turns = pd.DataFrame({"session": range(5), "found": [True, True, True, False, False], "item": range(5)})
    turns = turns.assign(method="m", catalogue="unseen", turn=1, target=9, violations=0, comment="hm")
    told = zappos.transcripts(turns, catalogue, 2)
    assert told.query("turn == 1")["id"].tolist() == catalogue.ids[[0, 1, 3]].tolist()
    assert zappos.pictures(told, catalogue)["image"].tolist()[:2] == [
        catalogue.images[9],
        catalogue.images[0],
    ]
    assert all(image.startswith(b"\x89PNG") for image in zappos.pictures(told, None)["image"])


def test_all_methods_of_table_1_met_the_same_customers_and_agree_on_the_optimum():
    table = recorded.rules_table()
    assert not table.duplicated(["log", "instance", "method"]).any()
    for _, rows in table.query("method != 'relaxation'").groupby(["log", "instance"]):
        assert np.allclose(rows["lower"], rows["lower"].iloc[0], rtol=1e-9)
        assert rows["score"].max() <= rows["bound"].min() + 1e-6
