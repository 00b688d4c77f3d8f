import importlib
import re
import shlex

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from lib.cli import app


def blocks(root, page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", (root / f"book/manual/{page}.md").read_text(), re.DOTALL)


@pytest.mark.parametrize(
    ("page", "outcome"),
    [
        ("library", "set(table['method']) == {'static', 'iterated', 'imdp', 'best'} and len(verdicts) > 20"),
        ("log", "advice.rules['rank'].max() == 2"),
        ("pomdp", "factored.status == 'optimal'"),
    ],
)
def test_a_pages_python_examples_run(root, page, outcome):
    namespace = {}
    for example in blocks(root, page, "python"):
        exec(example, namespace)
    assert eval(outcome, namespace)


def test_the_pomdp_example_prints_what_the_manual_says(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "door.pomdp").write_text(blocks(root, "pomdp", "text")[0])
    command, _, printed = blocks(root, "pomdp", "console")[0].partition("\n")
    assert CliRunner().invoke(app, command.removeprefix("$ recbook ")).output == printed


def test_every_command_in_the_docs_is_one_that_recbook_takes(root):
    pages = [root / "README.md", *(root / "book").glob("manual/*.md")]
    lines = [
        line for page in pages for line in re.findall(r"(?m)^\$ (?:\S+=\S+ )?recbook (.*)", page.read_text())
    ]
    assert len(lines) > 10
    for name, *arguments in (shlex.split(line, comments=True) for line in lines):
        get_command(app).commands[name].make_context(name, arguments)


def test_the_table_of_profiles_has_the_real_sizes(root):
    text = (root / "book/manual/parameters.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| `(\w+)` \| ([\d,]+) \| ([\d,]+) \| ([\d,]+) \|$", text, re.MULTILINE)
    assert len(rows) > 15
    for study, name, *sizes in rows:
        settings = importlib.import_module(f"lib.studies.{study}").Settings
        actual = [getattr(settings(profile=profile), name) for profile in ("smoke", "quick", "paper")]
        assert actual == pytest.approx([int(size.replace(",", "")) for size in sizes]), (study, name)
