"""Which data made a result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Origin:
    name: str  # short, for a table's column: "demo", "zappos", ...
    description: str  # a phrase with the sizes and any caveat
    fingerprint: str
