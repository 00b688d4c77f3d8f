"""Items with pictures and true attributes, and their split into training and held-out sets."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

EMPTY = -1


@dataclass(frozen=True)
class Attributes:
    """A label numbers a value within its attribute. A request numbers it among all attributes' values."""

    names: tuple[str, ...]
    values: tuple[tuple[str, ...], ...]

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        """From a table of text with a column for each attribute, where "" is no label."""
        return cls(tuple(table), tuple(tuple(sorted(set(table[name]) - {""})) for name in table))

    def labels(self, table: pd.DataFrame) -> np.ndarray:
        pairs = zip(self.names, self.values, strict=True)
        return np.stack([pd.Index(values).get_indexer(table[name]) for name, values in pairs], axis=1)

    @property
    def sizes(self) -> list[int]:
        return [len(values) for values in self.values]

    @property
    def offsets(self) -> np.ndarray:
        """request = label + offset"""
        return np.cumsum([0, *self.sizes[:-1]])

    @property
    def requests(self) -> list[tuple[str, str]]:
        return [
            (name, value) for name, values in zip(self.names, self.values, strict=True) for value in values
        ]

    def split(self, requests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each request's attribute and label."""
        attribute = np.searchsorted(self.offsets, requests, side="right") - 1
        return attribute, requests - self.offsets[attribute]

    def describe(self, labels: np.ndarray) -> str:
        return ", ".join(
            values[label] for values, label in zip(self.values, labels, strict=True) if label != EMPTY
        )


@dataclass(frozen=True)
class Catalogue:
    attributes: Attributes
    ids: np.ndarray  # (items,) text
    products: np.ndarray  # (items,) text; the colours of one product share it
    labels: np.ndarray  # (items, attributes), EMPTY where unknown
    images: list[bytes]  # image files, still encoded

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: np.ndarray) -> Self:
        images = [self.images[row] for row in rows]
        return replace(
            self, ids=self.ids[rows], products=self.products[rows], labels=self.labels[rows], images=images
        )


def split_by_image(n_all: int, n_items: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rows to train on and unseen rows: four fifths and one fifth of `n_items`.

    A smaller `n_items` takes a subset of each side, so no size trains on what another size holds out.
    """
    order = rng.permutation(n_all)
    n_items = min(n_items, n_all)
    n_train = math.ceil(n_items * 4 / 5)
    return order[:n_train], order[::-1][: n_items - n_train]


def fifths_by_product(products: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each item a number from 0 to 4, which all the colours of a product share."""
    names, product = np.unique(products, return_inverse=True)
    return (rng.permutation(len(names)) * 5 // len(names))[product]
