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

import pandas as pd
from pydantic import BaseModel, ValidationError
from threadpoolctl import threadpool_info

from lib.errors import InputError
from lib.runs.cache import numeric_versions
from lib.runs.fingerprint import LIB

MEDIA_TYPE = "application/vnd.recbook.record+json"
CURVE_POINTS = 100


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
        curves: pd.DataFrame,
        extras: dict[str, pd.DataFrame],
        code: str,
        started: datetime,
        device: str,
        patched: list[str],
    ) -> "Record":
        return cls(
            study=study,
            parameters=parameters,
            data=data,
            columns=list(table),
            metrics=table.to_dict("records"),
            curves=_thinned(curves).to_dict("records"),
            extras={name: frame.to_dict("records") for name, frame in extras.items()},
            versions={
                "python": platform.python_version(),
                "recbook": version("recbook"),
                **numeric_versions(),
            },
            commit=_commit(),
            code=code,
            patched=patched,
            hardware={
                "system": f"{platform.system()} {platform.machine()}",
                "processor": _processor(),
                "device": device,
                "cores": os.cpu_count(),
                "threads": max((pool["num_threads"] for pool in threadpool_info()), default=None),
            },
            started=started,
            seconds=(datetime.now(UTC) - started).total_seconds(),
        )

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

        unused = {name for name in ("extras", "patched") if not getattr(self, name)}
        fields = json.loads(self.model_dump_json(exclude=unused)).items()
        return "{\n" + ",\n".join(f' "{name}": {field(value)}' for name, value in fields) + "\n}\n"

    @property
    def real_data(self) -> str | None:
        """The data's fingerprint, unless the data was generated."""
        return None if self.data["name"] in ("demo", "toy") else self.data["fingerprint"]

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


def _thinned(curves: pd.DataFrame) -> pd.DataFrame:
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
