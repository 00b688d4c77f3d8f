"""The parameters that every chapter has, and the checks that all parameters pass before any work starts."""

import difflib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
)

from lib.errors import InputError
from lib.runs.fingerprint import code_fingerprint
from lib.runs.notebooks import UNTAGGED

T = TypeVar("T")


def _listed(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _distinct(values: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(values))


def _existing(path: Path | None) -> Path | None:
    if path and not (path := path.expanduser().resolve()).exists():
        raise ValueError(f"{path} does not exist")
    return path


def _assigned(cell: str) -> set[str]:
    return set(re.findall(r"(?m)^(\w+) *=(?!=)", cell))


# A list, or names joined by commas, as `papermill -p` can pass only one word.
Several = Annotated[tuple[T, ...], BeforeValidator(_listed), AfterValidator(_distinct), Field(min_length=1)]
Existing = Annotated[Path | None, AfterValidator(_existing)]
Split = Literal["test", "validation"]


def by_profile(smoke: Any, quick: Any, paper: Any, **limits: Any) -> Any:
    """A default that depends on the profile."""
    sizes = {"smoke": smoke, "quick": quick, "paper": paper}
    return Field(default_factory=lambda known: sizes[known["profile"]], **limits)


def from_environment(name: str, default: Any) -> Any:
    return Field(default_factory=lambda: os.environ.get(name) or default)


class Common(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)

    data_fields: ClassVar[tuple[str, ...]] = ("data_dir",)
    uses_torch: ClassVar[bool] = False

    profile: Literal["smoke", "quick", "paper"] = from_environment("RECBOOK_PROFILE", "quick")
    data_dir: Path | None = from_environment("RECBOOK_DATA", None)
    seed: int = Field(0, ge=0, lt=2**31)
    data_seed: int = Field(0, ge=0, lt=2**31)
    device: str | None = None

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
        return cls(**{name: namespace.get(name) for name in {*cls.model_fields, *given}})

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

    def read_data(self) -> Any:
        """The real data that the study uses, if any. It may depend on the `data_fields` alone."""
        return None

    def own_code(self) -> str | None:
        """A fingerprint of any code outside `lib` that the run calls."""
        return None

    @property
    def code(self) -> str:
        """A fingerprint of the study's code, which tells edits that a commit does not."""
        return "+".join(filter(None, [code_fingerprint(type(self).__module__), self.own_code()]))

    def data_rng(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each use of `data_seed`."""
        return np.random.default_rng([self.data_seed, *purpose.encode()])

    def shared_with(self, other: type["Common"]) -> dict[str, Any]:
        """The parameters that `other` has too."""
        return {name: value for name, value in self if name in other.model_fields}
