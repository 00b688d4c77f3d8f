"""A chapter's notebook, and the record that a run leaves in it: what ran, on what, and what came out."""

import ast
import json
import os
import platform
import re
import shutil
import subprocess
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel, ValidationError

from lib.errors import InputError
from lib.runs.cache import numeric_versions
from lib.runs.fingerprint import LIB, fingerprint

MEDIA_TYPE = "application/vnd.recbook.record+json"
CURVE_POINTS = 100
ERROR_TAG = "papermill-error-cell-tag"  # papermill drops such cells when it runs a notebook again
MAX_BYTES = 200_000_000
UNTAGGED = "no cell has the tag `parameters`, so the defaults would override any parameter given: add the tag"


class Record(BaseModel):
    format: Literal[1] = 1
    study: str
    parameters: dict[str, Any]  # as they took effect, defaults included
    data: dict[str, str]  # name, description, fingerprint
    columns: list[str]  # of `metrics`, in order, as a notebook sorts the keys of its JSON
    metrics: list[dict[str, Any]]
    curves: list[dict[str, Any]]  # thinned
    extras: dict[str, list[dict[str, Any]]] = {}  # other small tables, by name
    versions: dict[str, str]
    commit: str | None
    code: str  # a fingerprint of the study's code, then "+" and that of the user's agent, if any
    patched: list[str] = []  # names in `lib` that the notebook changed as it ran
    case: str | None = None  # its name in the grid of `data/grids/` that asked for it
    hardware: dict[str, Any]
    started: datetime
    seconds: float

    @classmethod
    def read(cls, stored: bytes | dict[str, Any], origin: str) -> "Record":
        try:
            return (
                cls.model_validate_json(stored) if isinstance(stored, bytes) else cls.model_validate(stored)
            )
        except ValidationError as error:
            fault = error.errors()[0]
            if fault["loc"] == ("format",):
                raise InputError(
                    f"{origin} has a record of format {fault['input']}: upgrade recbook"
                ) from None
            raise InputError(f"{origin} has a damaged record: {fault['msg']} {fault['loc'] or ''}") from None

    def text(self) -> str:
        """JSON with a line for each field and each row, to be small and to show well in a diff."""

        def field(value: Any) -> str:
            if isinstance(value, dict) and value and all(map(is_table, value.values())):
                return (
                    "{"
                    + ", ".join(f"{json.dumps(name)}: {field(rows)}" for name, rows in value.items())
                    + "}"
                )
            if is_table(value):
                return "[" + ",".join(f"\n  {json.dumps(row)}" for row in value) + "]"
            return json.dumps(value)

        def is_table(value: Any) -> bool:
            return isinstance(value, list) and all(isinstance(row, dict) for row in value)

        unused = {name for name in ("extras", "patched", "case") if getattr(self, name) in (None, {}, [])}
        fields = json.loads(self.model_dump_json(exclude=unused)).items()
        return "{\n" + ",\n".join(f' "{name}": {field(value)}' for name, value in fields) + "\n}\n"

    @property
    def real_data(self) -> str | None:
        """The data's fingerprint, unless the data was generated."""
        return None if self.data["name"] in ("demo", "toy") else self.data["fingerprint"]

    @property
    def uses_own_files(self) -> bool:
        """Whether it read a user's data or code, which can change unseen."""
        return self.data["name"] == "own" or "+" in self.code

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [{name: row[name] for name in self.columns} for row in self.metrics]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        packages = ", ".join(f"{name} {number}" for name, number in self.versions.items())
        summary = (
            f"Ran for {self.seconds:.0f} s on {self.started:%Y-%m-%d} ({self.hardware['processor']}, "
            f"{self.hardware['cores']} cores), at commit {(self.commit or 'unknown')[:10]}, with {packages}."
        )
        return {
            MEDIA_TYPE: json.loads(self.model_dump_json()),
            "text/markdown": summary,
            "text/plain": summary,
        }


def machine(device: str, threads: int) -> dict[str, Any]:
    """A record's fields on where it was made."""
    return {
        "versions": {
            "python": platform.python_version(),
            "recbook": version("recbook"),
            **numeric_versions(),
        },
        "commit": _commit(),
        "hardware": {
            "system": f"{platform.system()} {platform.machine()}",
            "processor": _processor(),
            "device": device,
            "cores": os.cpu_count(),
            "threads": threads,
        },
    }


def thinned(curves: pd.DataFrame) -> pd.DataFrame:
    """Each method's curve as the means of at most `CURVE_POINTS` stretches."""
    if curves.empty:
        return curves
    method = curves.groupby("method", sort=False)["method"]
    stretch = (method.cumcount() * CURVE_POINTS // method.transform("size")).to_numpy()
    return curves.groupby(["method", stretch], sort=False).mean().round(5).reset_index("method")


def _commit() -> str | None:
    if not ((LIB.parent / ".git").exists() and shutil.which("git")):
        return None
    command = ["git", "-C", str(LIB.parent), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip() or None


def _processor() -> str:
    info = Path("/proc/cpuinfo")  # on Linux, `platform.processor()` gives no model
    names = (
        [line for line in info.read_text().splitlines() if line.startswith("model name")]
        if info.exists()
        else []
    )
    return names[0].partition(": ")[2] if names else platform.processor()


@dataclass(frozen=True)
class Notebook:
    name: str
    content: dict[str, Any]  # nbformat's JSON

    @classmethod
    def read(cls, path: Path) -> "Notebook":
        try:
            if path.stat().st_size > MAX_BYTES:
                raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB, which is the limit for a notebook")
            content = json.loads(path.read_bytes())
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from None
        except (json.JSONDecodeError, UnicodeError) as error:
            raise InputError(f"{path} is cut short, or is not a notebook ({error})") from None
        if not (
            isinstance(content, dict) and "cells" in content and "recbook" in content.get("metadata", {})
        ):
            raise InputError(f"{path} is not one of recbook's chapters, nor a copy of one")
        return cls(str(path), content)

    @property
    def study(self) -> str:
        return self.content["metadata"]["recbook"]["study"]

    @property
    def is_evidence(self) -> bool:
        """Such a page shows the project's records. It has no parameters, and leaves no record of its own."""
        return self.content["metadata"]["recbook"].get("evidence", False)

    @property
    def own_parameters(self) -> dict[str, Any]:
        """The values in the `parameters` cell, which a reader may have changed."""
        cells = [source for source, tags in self._code() if "parameters" in tags]
        if not cells:
            raise InputError(f"{self.name}: {UNTAGGED}")
        try:
            lines = [
                line
                for cell in cells
                for line in ast.parse(cell).body
                if isinstance(line, ast.Assign | ast.AnnAssign)
            ]
            targets = [line.targets[0] if isinstance(line, ast.Assign) else line.target for line in lines]
            values = [line.value and ast.literal_eval(line.value) for line in lines]
            return dict(zip(map(ast.unparse, targets), values, strict=True))
        except (SyntaxError, ValueError):
            raise InputError(
                f"{self.name}: the parameters cell may hold only `name = literal` lines"
            ) from None

    @property
    def given_parameters(self) -> dict[str, Any]:
        """What papermill passed."""
        return self.content["metadata"].get("papermill", {}).get("parameters", {})

    @property
    def code(self) -> str:
        """A fingerprint of its code, parameters aside."""
        return fingerprint(
            [source for source, tags in self._code() if not tags & {"parameters", "injected-parameters"}]
        )

    def uses(self, name: str) -> bool:
        """Whether any code but its parameters has that word."""
        cells = [source for source, tags in self._code() if "parameters" not in tags]
        return any(re.search(rf"\b{re.escape(name)}\b", source) for source in cells)

    @property
    def error(self) -> str | None:
        """Why it has no result, if it has none."""
        raised = [f"{output['ename']}: {output['evalue']}" for output in self.outputs() if "ename" in output]
        unfinished = None if self.is_evidence or self._records() else "it did not run to its end"
        marked = [cell["metadata"].get("recbook_error") for cell in self.content["cells"]]
        return next(filter(None, [*marked, *raised]), unfinished)

    @property
    def record(self) -> Record:
        if cause := self.error or (self.is_evidence and "it is a page of evidence, and no chapter"):
            raise InputError(f"{self.name} holds no run record: {cause}")
        return Record.read(self._records()[-1], self.name)

    def cleared(self) -> "Notebook":
        """Without any trace of an earlier run, whose record could pass for a later one's."""
        added = {"injected-parameters", ERROR_TAG}
        cells = [
            cell | {"outputs": [], "execution_count": None} if cell["cell_type"] == "code" else cell
            for cell in self.content["cells"]
            if added.isdisjoint(cell["metadata"].get("tags", []))
        ]
        metadata = self.content["metadata"] | {"papermill": {}}
        return Notebook(self.name, self.content | {"cells": cells, "metadata": metadata})

    def failed(self, error: str) -> "Notebook":
        """With a first cell that tells of a failure which no cell raised."""
        marks = {"tags": [ERROR_TAG], "recbook_error": error}
        cell = {"cell_type": "raw", "id": "failure", "metadata": marks, "source": f"This run failed: {error}"}
        return Notebook(self.name, self.content | {"cells": [cell, *self.content["cells"]]})

    def text(self) -> str:
        return json.dumps(self.content, indent=1, ensure_ascii=False) + "\n"

    def outputs(self, tag: str | None = None) -> list[dict[str, Any]]:
        """Of all cells, or of those with a tag."""
        cells = [cell for cell in self.content["cells"] if not tag or tag in cell["metadata"].get("tags", [])]
        return [output for cell in cells for output in cell.get("outputs", [])]

    def _code(self) -> list[tuple[str, set[str]]]:
        cells = [cell for cell in self.content["cells"] if cell["cell_type"] == "code"]
        return [("".join(cell["source"]), set(cell["metadata"].get("tags", []))) for cell in cells]

    def _records(self) -> list[dict[str, Any]]:
        return [
            output["data"][MEDIA_TYPE] for output in self.outputs() if MEDIA_TYPE in output.get("data", {})
        ]


def read_record(path: Path | str) -> Record:
    """From a notebook that papermill or JupyterLab ran to its end."""
    return Notebook.read(Path(path)).record
