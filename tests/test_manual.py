import ast
import inspect
import re
import shlex
from pkgutil import resolve_name

import nbformat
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


def reference(root):
    """Each module of the manual's reference, with its names."""
    text = (root / "book/manual/library.md").read_text().partition("## What the chapters use")[2]
    rows = re.findall(r"(?m)^\| `(lib[\w.]+)` \|([^|]*)\|", text)
    return {f"{module}.{name}" for module, names in rows for name in re.findall(r"`(\w+)`", names)}


def names_from_lib(path):
    """Those that a notebook imports, or takes from a module that it imports."""
    cells = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    nodes = list(ast.walk(ast.parse("\n".join(cells))))
    imported = {
        alias.asname or alias.name: f"{node.module}.{alias.name}"
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "lib"
        for alias in node.names
    }
    modules = {name: full for name, full in imported.items() if inspect.ismodule(resolve_name(full))}
    taken = {
        f"{modules[node.value.id]}.{node.attr}"
        for node in nodes
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in modules
    }
    return taken | set(imported.values()) - set(modules.values())


def test_the_reference_lists_what_the_notebooks_take_from_lib(root):
    used = set().union(*map(names_from_lib, root.glob("notebooks/**/*.ipynb")))
    assert len(used) > 50
    assert used <= reference(root)
    for name in reference(root):
        resolve_name(name)
