"""From a notebook and a grid to checked runs. Whatever can be refused is refused here, before any run."""

from importlib import import_module
from pathlib import Path
from typing import Any

from lib.errors import InputError
from lib.runs.fingerprint import fingerprint
from lib.runs.grid import Grid, points
from lib.runs.notebooks import Notebook
from lib.runs.pools import Run
from lib.studies.settings import Common

STUDIES = ("background", "discriminator", "zappos", "yelp", "imdp", "hardness", "table1")


def settings_of(notebook: Notebook) -> type[Common]:
    if notebook.is_evidence:
        raise InputError(f"{notebook.name} only shows records, and has no parameters: name a chapter")
    if notebook.study not in STUDIES:
        raise InputError(
            f"{notebook.name} names the study {notebook.study!r}, and there are only {', '.join(STUDIES)}"
        )
    return import_module(f"lib.studies.{notebook.study}").Settings


def plan(path: Path, grid: Grid, remote: bool = False, case: str | None = None) -> list[Run]:
    """A study with a `split` scores on validation data, unless the grid or the notebook says otherwise."""
    notebook = Notebook.read(path.resolve()).cleared()
    study = settings_of(notebook)
    defaults: dict[str, Any] = {"split": "validation"} if "split" in study.model_fields else {}
    defaults |= {name: value for name, value in notebook.own_parameters.items() if value is not None}
    paths = {name for name, field in study.model_fields.items() if field.annotation == Path | None}
    for name in defaults.keys() & paths:
        defaults[name] = path.parent / Path(str(defaults[name])).expanduser()

    checked = []
    for point in points(grid):
        given = defaults | {
            name: value
            for name, value in point.items()
            if value is not None or name not in study.model_fields
        }
        device = {"device": given.pop("device", None)} if remote else {}  # only a worker knows its devices
        settings = study(**given)
        asked = tuple(name for name in given | device if name not in paths)  # files go by their content
        checked.append((settings, settings.model_dump(mode="json") | device, asked))

    code: dict[str | None, str] = {}
    data = {}
    runs = {}
    for settings, parameters, asked in checked:
        source = tuple(parameters[name] for name in study.data_fields)
        if source not in data:
            content = settings.read_data()
            data[source] = None if content is None else fingerprint(content)
        own = settings.own_code()
        code[own] = code.get(own) or settings.code
        run = Run(notebook, parameters, code[own], data[source], asked, case)
        runs[run.name] = run
    return list(runs.values())
