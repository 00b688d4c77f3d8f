import importlib
import re

import nbformat
import papermill
import pytest
import torch
from threadpoolctl import threadpool_info

from lib.errors import InputError
from lib.runs.notebooks import Notebook
from lib.studies import imdp, reference, table1, zappos
from lib.studies.plan import STUDIES, settings_of


@pytest.mark.parametrize(("number", "study"), list(enumerate(STUDIES, 1)))
def test_a_notebook_lists_its_studys_parameters_and_keeps_only_exact_output(root, number, study):
    (path,) = (root / "notebooks").glob(f"0{number}_*.ipynb")
    parameters = papermill.inspect_notebook(path)
    assert set(parameters) == set(importlib.import_module(f"lib.studies.{study}").Settings.model_fields)
    assert all(parameter["help"] for parameter in parameters.values())
    assert nbformat.read(path, 4).metadata.recbook.study == study
    stored = [
        cell for cell in nbformat.read(path, 4).cells if cell.get("outputs") or cell.get("execution_count")
    ]
    assert stored
    assert all("keep_output" in cell.metadata.tags and cell.outputs for cell in stored)


def test_the_parameters_cells_and_the_manual_are_up_to_date(root):
    for path, text in reference.pages(root).items():
        assert path.read_text(encoding="utf-8") == text, "run `make parameters`"


def test_a_parameters_cell_gives_the_defaults(root):
    for notebook in map(Notebook.read, (root / "notebooks").glob("*.ipynb")):
        assert settings_of(notebook)(**notebook.own_parameters) == settings_of(notebook)()


def test_training_has_its_own_threads_whatever_the_process_had():
    before = torch.get_num_threads()
    with zappos.Settings(threads=3).on_its_threads():
        with zappos.Settings().on_its_threads():
            assert {torch.get_num_threads(), *(pool["num_threads"] for pool in threadpool_info())} == {1}
        assert torch.get_num_threads() == 3
    assert torch.get_num_threads() == before


def test_a_parameter_beats_the_environment_which_beats_the_default(monkeypatch, tmp_path):
    monkeypatch.delenv("RECBOOK_PROFILE")
    assert (zappos.Settings(profile=None).profile, zappos.Settings().data_dir) == ("quick", None)
    monkeypatch.setenv("RECBOOK_PROFILE", "paper")
    monkeypatch.setenv("RECBOOK_DATA", str(tmp_path))
    assert (zappos.Settings().n_sessions, zappos.Settings().data_dir) == (100_000, tmp_path)
    assert zappos.Settings(profile="smoke").n_sessions < zappos.Settings(n_sessions=9999).n_sessions == 9999


def test_papermills_words_mean_what_they_say():
    settings = zappos.Settings(greedy="false", methods="rl, rcr,rl", lambda_max="1e-3")
    assert (settings.greedy, settings.methods, settings.lambda_max) == (False, ("rl", "rcr"), 0.001)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"lambda_max": -1}, "lambda_max = -1: Input should be greater than or equal to 0"),
        ({"lambda_max": float("nan")}, "finite"),
        ({"n_sessions": 100.5}, "n_sessions = 100.5"),
        ({"seed": True}, "seed = True"),
        ({"greedy": "perhaps"}, "boolean"),
        ({"profile": "fast"}, "'smoke', 'quick' or 'paper'"),
        ({"methods": "rl,ppo"}, "methods = 'ppo'"),
        ({"methods": []}, "at least 1"),
        ({"device": "abacus"}, "cannot use this device"),
        ({"data_dir": "no/such/folder"}, "is not a folder"),
        ({"lamda_max": 1}, "the nearest is 'lambda_max'"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(parameters, message):
    with pytest.raises(InputError, match=re.escape(message)):
        zappos.Settings(**parameters)


@pytest.mark.parametrize("profile", ["smoke", "quick", "paper"])
def test_chapter_7_has_the_settings_of_chapters_3_and_5(profile):
    for study in (zappos.Settings, imdp.Settings):
        assert study(**table1.Settings(profile=profile).shared_with(study)) == study(profile=profile)


def test_the_papers_step_sizes_are_in_order():
    settings = zappos.Settings()
    assert settings.policy_rate > settings.discriminator_rate > settings.multiplier_rate
