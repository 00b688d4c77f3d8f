"""From a notebook and a grid to checked runs. Whatever can be refused is refused here, before any run."""

from importlib import import_module
from pathlib import Path
from typing import Any

from lib.errors import InputError
from lib.runs.fingerprint import fingerprint
from lib.runs.grid import Grid, points, pop_options, typed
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
    # A name that no cell uses is a slip, which the study's settings report.
    declared = notebook.own_parameters
    added = {
        name: declared[name] for name in declared.keys() - study.model_fields.keys() if notebook.uses(name)
    }
    defaults: dict[str, Any] = {"split": "validation"} if "split" in study.model_fields else {}
    defaults |= {name: value for name, value in declared.items() if value is not None and name not in added}
    paths = {name for name, field in study.model_fields.items() if field.annotation == Path | None}
    for name in defaults.keys() & paths:
        defaults[name] = path.parent / Path(str(defaults[name])).expanduser()

    checked = []
    for point in points(grid):
        own = {name: _like(default, name, point.pop(name, None)) for name, default in sorted(added.items())}
        options = pop_options(point)
        given = defaults | {
            name: value
            for name, value in point.items()
            if value is not None or name not in study.model_fields
        }
        if options := {name: value for name, value in options.items() if value is not None}:
            given["options"] = (study(**given).model_dump().get("options") or {}) | options
        device = {"device": given.pop("device", None)} if remote else {}  # only a worker knows its devices
        asked = tuple(name for name in given | device | own if name not in paths)  # files go by their content
        checked.append((study(**given), device | own, asked))

    known = [settings.known_options() for settings, _, _ in checked]
    code: dict[str, str] = {}
    data = {}
    runs = {}
    for (given_settings, more, asked), takes in zip(checked, known, strict=True):
        settings = _without_others_options(given_settings, takes, known)
        parameters = settings.model_dump(mode="json") | more
        source = tuple(parameters[name] for name in study.data_fields)
        if source not in data:
            content = settings.read_data()
            data[source] = None if content is None else fingerprint(content)
        plugins = fingerprint(settings.own_sources())
        code[plugins] = code.get(plugins) or settings.code
        run = Run(notebook, parameters, code[plugins], data[source], asked, case)
        runs[run.name] = run
    return list(runs.values())


def _without_others_options(settings: Common, takes: set[str] | None, known: list[set[str] | None]) -> Common:
    """A grid over rules and options need not be a full product: each rule gets the options that it has."""
    if takes is None or not (options := getattr(settings, "options", None)):
        return settings
    others = {name for name in options.keys() - takes if any(each is None or name in each for each in known)}
    kept = {name: value for name, value in options.items() if name not in others}
    return settings.model_copy(update={"options": kept or None})


def _like(default: Any, name: str, value: Any) -> Any:
    """A grid's value for a parameter that the reader has added. Its default tells text from anything else."""
    if value is None:
        return default
    if isinstance(default, str):
        return str(value)
    found = typed(value)
    if isinstance(default, int | float) and isinstance(found, str):
        raise InputError(f"{name} = {value!r}: the notebook's default is {default!r}, and this is text")
    return found
