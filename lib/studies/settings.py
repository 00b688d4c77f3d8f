"""What every study takes and gives: settings that are checked before any work starts, and its results.

A parameter's default, range and description stand in its field. `reference` shows them everywhere else.
"""

import difflib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

import numpy as np
import pandas as pd
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
)
from pydantic.fields import FieldInfo
from threadpoolctl import threadpool_limits

from lib.errors import InputError
from lib.runs.fingerprint import code_fingerprint, fingerprint
from lib.runs.notebooks import UNTAGGED

T = TypeVar("T")
LITERAL = bool | int | float | str | list | dict | None


def _listed(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _distinct(values: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(values))


def _existing(path: Path | None) -> Path | None:
    if path and not (path := path.expanduser().resolve()).exists():
        raise ValueError(f"{path} does not exist")
    return path


def _assigned(cell: str) -> set[str]:
    return set(re.findall(r"(?m)^(\w+) *(?::[^=#\n]*)?=(?!=)", cell))


# A list, or names joined by commas, as `papermill -p` can pass only one word.
Several = Annotated[tuple[T, ...], BeforeValidator(_listed), AfterValidator(_distinct), Field(min_length=1)]
Existing = Annotated[Path | None, AfterValidator(_existing)]
Split = Literal["test", "validation"]


def parameter(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


def by_profile(smoke: Any, quick: Any, paper: Any, description: str, **limits: Any) -> Any:
    return depending_on("profile", {"smoke": smoke, "quick": quick, "paper": paper}, description, **limits)


def depending_on(name: str, defaults: dict[str, Any], description: str, **limits: Any) -> Any:
    """A default for each value of an earlier parameter."""
    return Field(
        default_factory=lambda known: defaults[known[name]],
        description=description,
        json_schema_extra={"by": name, "defaults": defaults},
        **limits,
    )


def from_environment(name: str, default: Any, description: str) -> Any:
    return Field(
        default_factory=lambda: os.environ.get(name) or default,
        description=description,
        json_schema_extra={"variable": name, "otherwise": default},
    )


def from_table(table: Iterable[str], default: str | Iterable[str], description: str) -> Any:
    """One of a table's names, or several. A new entry in the table is a new choice."""
    default = default if isinstance(default, str) else tuple(default)
    return Field(default, description=description, json_schema_extra={"choices": list(table)})


def notes(info: FieldInfo) -> dict[str, Any]:
    """What the functions above say of a field."""
    return info.json_schema_extra if isinstance(info.json_schema_extra, dict) else {}


@dataclass(frozen=True)
class Origin:
    """Which data made a result."""

    name: str  # short, for a table's column: "demo", "zappos", ...
    description: str  # a phrase with the sizes and any caveat
    fingerprint: str


@dataclass(frozen=True, kw_only=True)
class Results:
    """What a run's record keeps. A study adds to it whatever else its chapter shows."""

    origin: Origin
    table: pd.DataFrame
    curves: pd.DataFrame = field(default_factory=pd.DataFrame)  # a row for each method and training step
    extras: dict[str, pd.DataFrame] = field(default_factory=dict)  # other small tables, by name


class Common(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)

    data_fields: ClassVar[tuple[str, ...]] = ("data_dir",)
    uses_torch: ClassVar[bool] = False

    profile: Literal["smoke", "quick", "paper"] = from_environment(
        "RECBOOK_PROFILE", "quick", "The sizes: for tests, for reading, or the published scale"
    )
    data_dir: Path | None = from_environment(
        "RECBOOK_DATA", None, "A folder of real data, in place of demo data"
    )
    seed: int = parameter(0, "Of initial weights, training, sampling and the fit's starts", ge=0, lt=2**31)
    data_seed: int = parameter(
        0, "Of demo data, splits, instances, simulated users and the judge", ge=0, lt=2**31
    )
    device: str | None = parameter(None, "A torch device; without it, a GPU if there is one")
    threads: int = parameter(
        1, "For training; another number rounds otherwise, and so gives other results", ge=1, le=256
    )

    def __init__(self, **parameters: Any) -> None:
        """`None` means the default."""
        for name in parameters.keys() - type(self).model_fields.keys():
            nearest = difflib.get_close_matches(name, type(self).model_fields, n=1, cutoff=0)
            raise InputError(f"this chapter has no parameter {name!r}; the nearest is {nearest[0]!r}")
        try:
            super().__init__(**{name: value for name, value in parameters.items() if value is not None})
        except ValidationError as error:
            fault = error.errors()[0]
            given = f"{fault['loc'][0]} = {fault['input']!r}: " if fault["loc"] else ""
            raise InputError(given + fault["msg"].removeprefix("Value error, ")) from None
        for name, value in self:
            self._check_choice(name, value)

    @classmethod
    def _check_choice(cls, name: str, value: Any) -> None:
        choices = notes(cls.model_fields[name]).get("choices")
        for chosen in value if isinstance(value, tuple) else [value]:
            if choices and chosen not in choices:
                raise InputError(f"{name} = {chosen!r}: there is only {', '.join(choices)}")

    @classmethod
    def from_notebook(cls, namespace: Mapping[str, Any]) -> Self:
        """From a notebook's globals. Papermill only warns of a misspelled name, so its cell is read too."""
        cells = [cell for cell in namespace.get("In", []) if cell]
        injected = [cell for cell in cells if cell.startswith("# Parameters\n")]
        given = {name for cell in injected for name in _assigned(cell) if not name.startswith("PAPERMILL_")}
        # Papermill's cell comes first only if it found no cell to follow, which then runs after it.
        comes_first = injected and injected[-1] is cells[0]
        if comes_first and any(given & _assigned(cell) for cell in cells[1:]):
            raise InputError(UNTAGGED)
        given -= cls.added_in(namespace).keys()
        return cls(**{name: namespace.get(name) for name in {*cls.model_fields, *given}})

    @classmethod
    def added_in(cls, namespace: Mapping[str, Any]) -> dict[str, Any]:
        """The parameters that a reader has added to a notebook's cell of parameters."""
        cells = [cell for cell in namespace.get("In", []) if not cell.startswith("# Parameters\n")]
        # A kernel knows no tags, and that cell is the one which sets the parameters of every chapter.
        declared = [names for names in map(_assigned, cells) if names >= Common.model_fields.keys()]
        names = sorted(set().union(*declared[-1:]) - cls.model_fields.keys())
        return {name: namespace[name] for name in names if isinstance(namespace.get(name, ...), LITERAL)}

    @field_validator("*", mode="before")
    @classmethod
    def _no_truth_value_for_a_number(cls, value: Any, info: Any) -> Any:
        if isinstance(value, bool) and cls.model_fields[info.field_name].annotation is not bool:
            raise ValueError("Input should not be true or false")
        return value

    @field_validator("data_dir")
    @classmethod
    def _existing_folder(cls, folder: Path | None) -> Path | None:
        if folder is None:
            return None
        folder = folder.expanduser().resolve()
        if not folder.is_dir():
            raise ValueError(
                f"{folder} is not a folder. Correct data_dir (RECBOOK_DATA), or unset it for demo data"
            )
        return folder

    @field_validator("device")
    @classmethod
    def _usable_device(cls, device: str | None) -> str | None:
        if device is None:
            return None
        import torch  # only on request: the chapters on MDPs start faster without it

        try:
            torch.zeros(1, device=device).cpu()
        except (RuntimeError, AssertionError, ImportError) as error:
            raise ValueError(f"torch cannot use this device ({str(error).splitlines()[0]})") from None
        return device

    @property
    def torch_device(self) -> str:
        import torch

        return self.device or ("cuda" if torch.cuda.is_available() else "cpu")

    @property
    def device_used(self) -> str:
        """For the record. Only the chapters that train networks leave the CPU."""
        return self.torch_device if self.uses_torch else "cpu"

    @contextmanager
    def on_its_threads(self) -> Iterator[None]:
        """So that no result depends on the machine's cores, or on how the run was started."""
        with ExitStack() as stack:
            if self.uses_torch:
                import torch

                stack.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(self.threads)
            stack.enter_context(threadpool_limits(self.threads))
            yield

    def read_data(self) -> Any:
        """The real data that the study uses, if any. It may depend on the `data_fields` alone."""
        return None

    def own_sources(self) -> dict[str, str]:
        """The text of each module outside `lib` that the run calls."""
        return {}

    def known_options(self) -> set[str] | None:
        """The `options` that the run's plug-ins take, or None if they take any."""
        return set()

    @property
    def code(self) -> str:
        """A fingerprint of the study's code, which tells edits that a commit does not."""
        ours, own = code_fingerprint(type(self).__module__), self.own_sources()
        return f"{ours}+{fingerprint(own)[:12]}" if own else ours

    def data_rng(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each use of `data_seed`."""
        return np.random.default_rng([self.data_seed, *purpose.encode()])

    def shared_with(self, other: type["Common"]) -> dict[str, Any]:
        """The parameters that `other` has too."""
        return {name: value for name, value in self if name in other.model_fields}
