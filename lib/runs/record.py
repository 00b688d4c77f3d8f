"""The record that a run leaves in its output notebook: what ran, on what, and what came out."""

import json
import os
import platform
import shutil
import subprocess
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import nbformat
import pandas as pd
from pydantic import BaseModel, ValidationError
from threadpoolctl import threadpool_info

from lib.errors import InputError
from lib.runs.cache import numeric_versions
from lib.runs.fingerprint import LIB, lib_fingerprint

MEDIA_TYPE = "application/vnd.recbook.record+json"


class Record(BaseModel):
    format: Literal[1] = 1
    study: str
    parameters: dict[str, Any]  # as they took effect, defaults included
    data: dict[str, str]  # name, description, fingerprint
    metrics: list[dict[str, Any]]
    versions: dict[str, str]
    commit: str | None
    code: str  # a fingerprint of `lib`, which tells edits that the commit does not
    hardware: dict[str, Any]
    started: datetime
    seconds: float

    @classmethod
    def of(
        cls,
        study: str,
        parameters: dict[str, Any],
        data: dict[str, str],
        table: pd.DataFrame,
        started: datetime,
    ) -> "Record":
        return cls(
            study=study,
            parameters=parameters,
            data=data,
            metrics=table.to_dict("records"),
            versions={
                "python": platform.python_version(),
                "recbook": version("recbook"),
                **numeric_versions(),
            },
            commit=_commit(),
            code=lib_fingerprint(),
            hardware={
                "system": f"{platform.system()} {platform.machine()}",
                "processor": _processor(),
                "cores": os.cpu_count(),
                "threads": max((pool["num_threads"] for pool in threadpool_info()), default=None),
            },
            started=started,
            seconds=(datetime.now(UTC) - started).total_seconds(),
        )

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.metrics)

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


def read_record(path: Path | str) -> Record:
    """From a notebook that papermill or JupyterLab ran to its end."""
    try:
        cells = nbformat.reads(Path(path).read_text(encoding="utf-8"), as_version=4).cells
    except (OSError, ValueError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(f"{path} cannot be read as a notebook: {error}") from None
    outputs = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    records = [output[MEDIA_TYPE] for output in outputs if MEDIA_TYPE in output]
    if not records:
        raise InputError(f"{path} holds no run record: it is not a chapter, or did not run to its end")
    try:
        return Record.model_validate(records[-1])
    except ValidationError as error:
        raise InputError(
            f"{path} holds a record that this version cannot read: {error.errors()[0]['loc']}"
        ) from None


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
