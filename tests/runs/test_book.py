import shutil
import subprocess
import sys
import sysconfig

import nbformat
import pytest

from lib.errors import InputError
from lib.runs import book
from lib.runs.notebooks import read_record
from lib.studies.plan import plan

pytestmark = pytest.mark.slow
CHAPTER = "01_background.ipynb"


@pytest.fixture
def notebooks(chapter):
    path = chapter("shop = study.SHOP")
    return path.rename(path.with_name(CHAPTER)).parent


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def command(module, *args, cwd):
    return subprocess.run(
        [sys.executable, "-m", module, *map(str, args)], cwd=cwd, capture_output=True, text=True
    )


def test_a_chapter_is_stale_after_any_change_and_only_then(notebooks, tmp_path, monkeypatch):
    def ran():
        return book.run_stale_chapters(notebooks, tmp_path / "chapters") == [CHAPTER]

    assert ran()
    assert not ran()
    monkeypatch.setenv("RECBOOK_PROFILE", "quick")
    assert ran()
    monkeypatch.setattr(book, "lib_fingerprint", lambda: "edited")
    assert ran()
    (tmp_path / "chapters" / CHAPTER).write_text("{")
    assert ran()
    (tmp_path / "data/yelp").mkdir(parents=True)
    edit(notebooks / CHAPTER, "data_dir: str = None", "data_dir = '../data'")
    assert ran()
    (tmp_path / "data/yelp/sentiment.dev.0").write_text("new")
    assert ran()
    assert not ran()


def test_a_page_of_evidence_is_run_once_and_leaves_no_record(notebooks, tmp_path):
    page = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("6 * 7")])
    page.metadata["recbook"] = {"study": "recorded", "evidence": True}
    (notebooks / CHAPTER).unlink()
    (notebooks / "evidence").mkdir()
    nbformat.write(page, notebooks / "evidence/page.ipynb")
    assert [book.run_stale_chapters(notebooks, tmp_path / "chapters") for _ in range(2)] == [
        ["page.ipynb"],
        [],
    ]
    done = tmp_path / "chapters/evidence/page.ipynb"
    assert nbformat.read(done, 4).cells[0].outputs[0].data["text/plain"] == "42"
    with pytest.raises(InputError, match="page of evidence"):
        read_record(done)
    with pytest.raises(InputError, match="has no parameters"):
        plan(notebooks / "evidence/page.ipynb", {})


def test_chapters_run_side_by_side_and_a_failure_stops_the_others(chapter, tmp_path, monkeypatch):
    monkeypatch.setattr(book, "usual_jobs", lambda: 2)
    waits = "pathlib.Path('started').touch(); time.sleep(600)"
    fails = "while not os.path.exists('started'): time.sleep(0.05)\n1 / 0"
    for name, code in {"01_waits": waits, "02_fails": fails}.items():
        path = chapter(code)
        path.rename(path.with_stem(name))
    with pytest.raises(InputError, match=r"02_fails\.ipynb failed\. ZeroDivisionError"):
        book.run_stale_chapters(path.parent, tmp_path / "chapters")
    assert [page.name for page in (tmp_path / "chapters").iterdir()] == ["02_fails.ipynb"]


def test_missing_data_stops_the_build_before_any_chapter(notebooks, tmp_path, monkeypatch):
    monkeypatch.setenv("RECBOOK_DATA", str(tmp_path))
    with pytest.raises(InputError, match=r"ut-zap50k-data\.zip is missing"):
        book.run_stale_chapters(notebooks, tmp_path / "chapters")
    assert not (tmp_path / "chapters").exists()


def test_a_failing_cell_fails_the_build_every_time(notebooks, tmp_path, root):
    shutil.copytree(root / "book", tmp_path / "book", ignore=shutil.ignore_patterns("chapters"))
    shutil.copy(root / "_config.yml", tmp_path)
    edit(notebooks / CHAPTER, "shop = study.SHOP", "1 / 0")
    build = [shutil.which("jupyter-book", path=sysconfig.get_path("scripts")), "build", "book"]
    for _ in range(2):
        result = subprocess.run(build, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode != 0
        assert f"{CHAPTER} failed. ZeroDivisionError" in result.stderr


def test_papermill_runs_a_chapter_from_any_folder_and_leaves_a_record(root, tmp_path):
    result = command(
        "papermill", root / "notebooks" / CHAPTER, "out.ipynb", "-p", "alpha", "3e-1", cwd=tmp_path
    )
    assert result.returncode == 0, result.stderr
    record = read_record(tmp_path / "out.ipynb")
    assert (record.study, record.parameters["alpha"], record.parameters["profile"]) == (
        "background",
        0.3,
        "smoke",
    )
    assert record.table.set_index("method").loc["lp", "cost"] == pytest.approx(0.3)
    assert (record.hardware["device"], record.patched) == ("cpu", [])
    assert {"python", "torch"} < set(record.versions)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("alpha", "2", "less than or equal to 1"), ("alfa", "0.3", "nearest is 'alpha'")],
)
def test_papermill_refuses_a_bad_parameter_before_any_work(root, tmp_path, name, value, message):
    result = command("papermill", root / "notebooks" / CHAPTER, "out.ipynb", "-p", name, value, cwd=tmp_path)
    assert result.returncode != 0
    assert message in result.stderr
    assert sum(bool(cell.get("outputs")) for cell in nbformat.read(tmp_path / "out.ipynb", 4).cells) == 1
    with pytest.raises(InputError, match="no run record"):
        read_record(tmp_path / "out.ipynb")


def test_papermill_is_stopped_where_the_defaults_would_override_it(notebooks, tmp_path):
    edit(notebooks / CHAPTER, '"parameters"', '"other"')
    result = command("papermill", notebooks / CHAPTER, "out.ipynb", "-p", "seed", 1, cwd=tmp_path)
    assert result.returncode != 0
    assert "no cell has the tag `parameters`" in result.stderr
