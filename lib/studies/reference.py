"""Each parameter's default, range and description, as its study's settings give them.

`python -m lib.studies.reference` writes them into the notebooks' parameters cells and the manual.
It also folds, for JupyterLab, the code that the site hides.
"""

import json
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from lib.files import write_text
from lib.project import SOURCES
from lib.runs.notebooks import Notebook
from lib.studies.plan import settings_of
from lib.studies.settings import Common, notes

MANUAL = Path("book/manual/parameters.md")
MARK = "<!-- The rest of this page is written by `make parameters`. -->"
HIDING = {"hide-input", "remove-input", "hide-cell", "remove-cell"}  # tags that JupyterLab does not know
LIMITS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


def parameters_cell(settings: type[Common]) -> str:
    """`None` stands for a default that is known only later. Papermill cannot read a comment that has `=`."""
    lines = ["# fmt: off"]
    for name, field in settings.model_fields.items():
        # A sweep has another default for `split`, which a value in the cell would override.
        later = field.default_factory is not None or name == "split"
        default = [f"default: {_default(field)}"] if later and _default(field) != "none" else []
        facts = "; ".join(filter(None, [*default, _range(field)]))
        value = None if later else _as_typed(field.default)
        literal = json.dumps(value) if isinstance(value, str) else repr(value)
        kind = field.annotation.__name__ if field.annotation in (int, float, bool) else "str"
        lines.append(f"{name}: {kind} = {literal}  # {field.description}" + (f" ({facts})" if facts else ""))
    return "\n".join(lines)


def manual_tables(notebooks: list[Notebook]) -> str:
    sections = {"In every chapter": Common.model_fields}
    for number, notebook in enumerate(notebooks, 1):
        fields = settings_of(notebook).model_fields
        own = {name: field for name, field in fields.items() if name not in Common.model_fields}
        sections[f"Chapter {number}: `{notebook.study}`"] = own
    lines = []
    for heading, fields in sections.items():
        lines += ["", f"## {heading}", "", "| parameter | meaning | default | range |", "|---|---|---|---|"]
        for name, field in fields.items():
            lines.append(f"| `{name}` | {field.description} | {_default(field)} | {_range(field)} |")
    return "\n".join(lines) + "\n"


def pages(project: Path) -> dict[Path, str]:
    """Each file that shows parameters, as it should be."""
    notebooks = [Notebook.read(path) for path in sorted(project.glob("notebooks/[0-9][0-9]_*.ipynb"))]
    introduction = (project / MANUAL).read_text(encoding="utf-8").partition(MARK)[0]
    texts = {project / MANUAL: f"{introduction}{MARK}\n{manual_tables(notebooks)}"}
    for notebook in [*notebooks, *map(Notebook.read, project.glob("notebooks/evidence/*.ipynb"))]:
        for cell in notebook.content["cells"]:
            tags = cell["metadata"].get("tags", [])
            if HIDING & {*tags} and "parameters" not in tags:
                cell["metadata"]["jupyter"] = {"source_hidden": True}
            if "parameters" in tags:
                cell["source"] = parameters_cell(settings_of(notebook)).splitlines(keepends=True)
        texts[Path(notebook.name)] = notebook.text()
    return texts


def _default(field: FieldInfo) -> str:
    noted = notes(field)
    if "by" in noted:
        return " / ".join(map(_spelled, noted["defaults"].values())) + f" by {noted['by']}"
    if "variable" in noted:
        return f"{noted['variable']}, else {_spelled(noted['otherwise'])}"
    return _spelled(field.default)


def _range(field: FieldInfo) -> str:
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    if choices := notes(field).get("choices", choices):
        return f"{'any' if isinstance(field.default, tuple) else 'one'} of {', '.join(choices)}"
    bounds = {kind: getattr(item, kind) for item in field.metadata for kind in LIMITS if hasattr(item, kind)}
    return " and ".join(f"{word} {_spelled(bounds[kind])}" for kind, word in LIMITS.items() if kind in bounds)


def _as_typed(value: Any) -> Any:
    return ",".join(value) if isinstance(value, tuple) else value


def _spelled(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(value)
    if value is None or isinstance(value, bool | str):
        return str(value).lower()
    return f"{value:,}"


if __name__ == "__main__":
    for path, text in pages(SOURCES).items():
        if path.read_text(encoding="utf-8") != text:
            write_text(path, text)
