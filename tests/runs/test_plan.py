import re

import pytest

from lib.errors import InputError
from lib.runs.grid import read_grid
from lib.runs.reproduce import Recipe
from lib.studies.plan import plan


@pytest.fixture
def zappos(root):
    return lambda *specs: [
        run.parameters for run in plan(root / "notebooks/03_zappos_rcr.ipynb", read_grid(specs))
    ]


@pytest.mark.parametrize(
    ("spec", "values"),
    [
        ("greedy=false,True", [False, True]),
        ("lambda_max=1e-3, .5,2", [0.001, 0.5, 2.0]),
        ("n_sessions=1e4,010_000,128", [10_000, 128]),
        ("methods=rl,rcr", [["rl"], ["rcr"]]),
        ("methods=[rl,rcr],[start]", [["rl", "rcr"], ["start"]]),
        ("alpha=null,0", [0.5, 0.0]),
    ],
)
def test_values_mean_what_they_say(zappos, spec, values):
    assert [run[spec.partition("=")[0]] for run in zappos(spec)] == values


def test_a_file_gives_the_grid_of_the_command_line(zappos, tmp_path):
    text = "seed: [0, 1]\r\ngreedy: no\r\nlambda_max:\r\n  - 1e-3\r\n  - 1\r\nmethods: [[rl, rcr]]\r\n"
    (tmp_path / "grid.yaml").write_text(text, encoding="utf-8-sig")
    expected = zappos("seed=0,1", "greedy=false", "lambda_max=0.001,1", "methods=[rl,rcr]")
    assert zappos(str(tmp_path / "grid.yaml")) == expected
    assert len(expected) == 4


@pytest.mark.parametrize(
    ("specs", "message"),
    [
        (["lamda_max=1"], "the nearest is 'lambda_max'"),
        (["lamda_max=null"], "the nearest is 'lambda_max'"),
        (["lambda_max=1,-0.5"], "lambda_max = '-0.5': Input should be greater than or equal to 0"),
        (["seed=0,one"], "seed = 'one'"),
        (["seed=0.5"], "valid integer"),
        (["methods=[rl,rrc]"], "methods = 'rrc'"),
        (["k=1,50"], "k = 50"),
        (["seed="], "seed has no value"),
        (["seed=[0"], "seed=[0"),
        (["seed=0", "seed=1"], "seed is given twice"),
        (["seed"], "neither"),
        (["no.yaml"], "no.yaml cannot be read"),
        ([f"{name}={','.join(map(str, range(101)))}" for name in ("seed", "data_seed")], "10,201 runs"),
    ],
)
def test_a_bad_grid_is_refused_whole(zappos, specs, message):
    with pytest.raises(InputError, match=re.escape(message)):
        zappos(*specs)


@pytest.mark.parametrize(
    ("text", "message"),
    [("seed: 0\nseed: 1", "given twice"), ("seed: [0\nk: 1", "line 2"), ("- 0", "must hold")],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "grid.yml").write_text(text)
    with pytest.raises(InputError, match=rf"grid\.yml.*{message}"):
        read_grid([str(tmp_path / "grid.yml")])


def test_an_axis_of_a_million_values_is_refused_unread(tmp_path):
    (tmp_path / "grid.yml").write_text(f"seed: {list(range(10**6))}")
    with pytest.raises(InputError, match="1 MB and 10,000 runs"):
        read_grid([str(tmp_path / "grid.yml")])


def test_a_notebook_without_its_tag_is_refused(chapter):
    path = chapter()
    path.write_text(path.read_text().replace('"parameters"', '"other"'))
    with pytest.raises(InputError, match="no cell has the tag `parameters`"):
        plan(path, {"seed": ["1"]})


def test_sweeps_score_on_validation_unless_asked(zappos):
    assert [run["split"] for run in zappos() + zappos("split=test")] == ["validation", "test"]


def test_a_value_in_the_notebooks_own_cell_holds_unless_the_grid_overrides_it(chapter):
    path = chapter()
    path.write_text(path.read_text().replace("alpha: float = 0.2", "alpha: float = 0.3"))
    assert [plan(path, grid)[0].parameters["alpha"] for grid in ({}, {"alpha": ["0.4"]})] == [0.3, 0.4]


def test_missing_data_and_other_files_are_refused(root, tmp_path):
    with pytest.raises(InputError, match=r"sentiment\.train\.0 is missing"):
        plan(root / "notebooks/04_yelp_text_generation.ipynb", {"data_dir": [str(tmp_path)]})
    with pytest.raises(InputError, match="not a notebook"):
        plan(root / "README.md", {})


def test_the_projects_own_grids_are_valid(root):
    recipes = [Recipe.read(path) for path in (root / "data/grids").glob("*.yaml")]
    assert {recipe.name.partition("_")[0] for recipe in recipes} == {"zappos", "yelp", "imdp"}
    for recipe in recipes:
        assert {
            run.parameters["profile"] for run in plan(root / "notebooks" / recipe.notebook, recipe.grid)
        } == {"paper"}
