"""Reading a chapter's notebook, before or after it has run."""

import ast
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lib.errors import InputError
from lib.runs.fingerprint import fingerprint
from lib.runs.record import MEDIA_TYPE, Record

ERROR_TAG = "papermill-error-cell-tag"  # papermill drops such cells when it runs a notebook again
MAX_BYTES = 200_000_000
UNTAGGED = "no cell has the tag `parameters`, so the defaults would override any parameter given: add the tag"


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
    def own_parameters(self) -> dict[str, Any]:
        """The values in the `parameters` cell, where a reader may have replaced `None`."""
        cells = [source for source, tags in self._code() if "parameters" in tags]
        if not cells:
            raise InputError(f"{self.name}: {UNTAGGED}")
        try:
            lines = [line for cell in cells for line in ast.parse(cell).body if isinstance(line, ast.Assign)]
            return {ast.unparse(line.targets[0]): ast.literal_eval(line.value) for line in lines}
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

    @property
    def error(self) -> str | None:
        """Why it has no result, if it has none."""
        raised = [f"{output['ename']}: {output['evalue']}" for output in self._outputs() if "ename" in output]
        unfinished = None if self._records() else "it did not run to its end"
        marked = [cell["metadata"].get("recbook_error") for cell in self.content["cells"]]
        return next(filter(None, [*marked, *raised]), unfinished)

    @property
    def record(self) -> Record:
        if self.error:
            raise InputError(f"{self.name} holds no run record: {self.error}")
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

    def _code(self) -> list[tuple[str, set[str]]]:
        cells = [cell for cell in self.content["cells"] if cell["cell_type"] == "code"]
        return [("".join(cell["source"]), set(cell["metadata"].get("tags", []))) for cell in cells]

    def _outputs(self) -> list[dict[str, Any]]:
        return [output for cell in self.content["cells"] for output in cell.get("outputs", [])]

    def _records(self) -> list[dict[str, Any]]:
        return [
            output["data"][MEDIA_TYPE] for output in self._outputs() if MEDIA_TYPE in output.get("data", {})
        ]


def read_record(path: Path | str) -> Record:
    """From a notebook that papermill or JupyterLab ran to its end."""
    return Notebook.read(Path(path)).record
