"""A catalogue: items with images and true attributes. How one is split, and read from a user's table."""

import io
import math
import re
import unicodedata
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Self
from urllib.parse import unquote, urlsplit

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from lib.dialog.resnet import SIZE
from lib.errors import InputError
from lib.tables import Table, open_table

EMPTY = -1  # in place of a label

MAX_ITEMS, MAX_ATTRIBUTES, MAX_VALUES = 200_000, 12, 60
# Groups of names for the column of images. The first group that a table has wins.
IMAGE_COLUMNS = (
    ("image", "filename", "file"),
    ("image src", "image url", "image link", "image path", "image file", "file name", "photo", "picture"),
    ("id",),
)
PROSE_COLUMNS = ("title", "name", "description")
NAMED = 10  # faulty rows in a message, at most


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


def read_catalogue(path: Path, folder: Path) -> Catalogue:
    """From a table of attributes and a folder of images. Row order and letter case make no difference."""
    with open_table(path, lambda name: any(_key(name) in group for group in IMAGE_COLUMNS)) as opened:
        table = _items(opened)
        labels = _labels(table.drop(columns=["image", "product", "id"], errors="ignore"), path)
        files = _locate(table["image"], folder)
        ids = pd.Series([file.relative_to(folder).as_posix() for file in files], table.index)
        if ids.duplicated().any():
            line = ids.duplicated().idxmax()
            raise InputError(f"line {line}: the image {ids[line]} is listed twice")
    products = table["product"].map(_folded).where(table["product"] != "", ids) if "product" in table else ids
    with ThreadPoolExecutor() as pool:
        images = list(pool.map(_thumbnail, files))
    attributes = Attributes.of(labels)
    catalogue = Catalogue(
        attributes, np.array(list(ids)), np.array(list(products)), attributes.labels(labels), images
    )
    return catalogue[catalogue.ids.argsort()]


def _items(table: Table) -> pd.DataFrame:
    """Text cells, indexed by line, with the images' column as `image`."""
    names = {place: _folded(name) for place, name in enumerate(table.names) if name}
    keys = {_key(name) for name in names.values()}
    group = next((group for group in IMAGE_COLUMNS if keys & {*group}), None)
    if not group:
        raise InputError("it needs a header row with the column image, and a column for each attribute")
    header = pd.Index(["image" if _key(name) in group else name for name in names.values()])
    if header.has_duplicates:
        raise InputError(f"it has the column {header[header.duplicated()][0]} twice")

    cells = table.read(list(names), max_rows=2 * MAX_ITEMS)  # which counts empty rows too
    items = cells.text.set_axis(header, axis=1)
    if line := cells.cut_off or next(iter(items.index[items.isna().any(axis=1)]), None):
        raise InputError(f"line {line} has fewer cells than the header's {len(table.names)}")
    if {"handle", "image src"} <= keys:
        items = _from_shopify(items)
    if not 0 < len(items) <= MAX_ITEMS:
        raise InputError(f"it has {len(items):,} items; it needs some, and the limit is {MAX_ITEMS:,}")
    return items.astype(object)


def _from_shopify(items: pd.DataFrame) -> pd.DataFrame:
    """Its export has a row for each variant or image, and describes a product only in the first of those."""
    shared = [name for name in items if not re.match(r"handle|image|variant|option\d value", name)]
    filled = items[shared].replace("", pd.NA).groupby(items["handle"]).ffill().fillna("")
    items = items.assign(**filled.to_dict("series")).assign(product=items["handle"]).drop(columns="handle")
    return items[items["image"] != ""]


def _labels(columns: pd.DataFrame, path: Path) -> pd.DataFrame:
    """The columns that are attributes, in the order of their names."""
    labels, prose = {}, []
    for name in sorted(columns):
        # Spellings that differ only in their Unicode form are one label, and ™ stays ™.
        spellings = sorted(columns[name].unique(), reverse=True)
        spelled = {_folded(cell): _folded(cell, "NFC") for cell in spellings}
        n_values = len(spelled.keys() - {""})
        if n_values > MAX_VALUES or (name in PROSE_COLUMNS and 2 * n_values > len(columns)):
            prose.append(f"{name} ({n_values:,} values)")
        elif n_values:
            labels[name] = columns[name].map({cell: spelled[_folded(cell)] for cell in spellings})
    aside = f"set aside as free text, as an attribute has at most {MAX_VALUES} values: {', '.join(prose)}"
    if not 0 < len(labels) <= MAX_ATTRIBUTES:
        found = ", ".join(labels) or (aside if prose else "add a column for each")
        raise InputError(f"it has {len(labels)} attributes, and needs 1 to {MAX_ATTRIBUTES} ({found})")
    if prose:
        warnings.warn(f"{path.name}: {aside}", stacklevel=3)
    return pd.DataFrame(labels)


def _folded(text: str, form: str = "NFKC") -> str:
    """macOS writes accents in file names in another form than editors do."""
    return " ".join(unicodedata.normalize(form, text).split()).casefold()  # type: ignore[arg-type]


def _key(name: str) -> str:
    return _folded(name.replace("_", " "))


def _locate(cells: pd.Series, folder: Path) -> list[Path]:
    """A cell names a file anywhere below `folder`, with or without its extension."""
    by_name: dict[str, list[Path]] = {}
    for file in folder.rglob("*"):
        is_image = file.suffix.lower() in Image.registered_extensions()
        for name in {file.name, file.stem} if is_image else {file.name}:
            if file.is_file():
                by_name.setdefault(_folded(name), []).append(file)
    found = {line: _files_named(cell, by_name, folder) for line, cell in cells.items()}
    faults = [
        f"line {line}: {len(files) or 'no'} files named {cells[line]!r}"
        for line, files in found.items()
        if len(files) != 1
    ]
    if faults:
        more = f"; and {len(faults) - NAMED:,} more" if len(faults) > NAMED else ""
        raise InputError(f"each row needs one file below {folder}. {'; '.join(faults[:NAMED])}{more}")
    return [file for (file,) in found.values()]


def _files_named(cell: str, by_name: dict[str, list[Path]], folder: Path) -> list[Path]:
    if re.match(r"(?i)(https?:)?//", cell):  # nothing is downloaded, and an address's folders are not ours
        cell = unquote(urlsplit(cell).path.rpartition("/")[2])
    written = PureWindowsPath(cell)  # takes either slash
    parts = [_folded(part) for part in written.parts if part != ".."]

    def agrees(file: Path) -> bool:
        """As far as both name folders. A cell may well name more: those above `folder`, on its machine."""
        own = file.relative_to(folder).parts[:-1] or (folder.resolve().name,)
        return all(_folded(mine) == its for mine, its in zip(own[::-1], parts[-2::-1], strict=False))

    files = [file for file in by_name.get(_folded(written.name), []) if agrees(file)]
    return [file for file in files if file == folder / written.as_posix()] or files


def _thumbnail(file: Path) -> bytes:
    """Upright, on white, and padded to the shape that the ResNet is given."""
    try:
        with Image.open(file) as opened:
            image = _eight_bits(opened)
            image.thumbnail((2 * SIZE[0], 2 * SIZE[0]))  # decodes no more of a large photograph than it must
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{file} cannot be read as an image ({error})") from None
    flat = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    ImageOps.pad(flat, SIZE, color="white").save(content := io.BytesIO(), "JPEG", quality=95)
    return content.getvalue()


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow clips deeper greys to 255 where it should scale them."""
    if image.mode != "F" and not image.mode.startswith("I"):
        return image
    greys = np.asarray(ImageOps.exif_transpose(image), dtype=np.float32)
    if image.mode.startswith("I;16"):
        white = 65_535.0
    else:  # integers and floats have no fixed range
        white = next((top for top in (1.0, 255.0, 65_535.0) if greys.max() <= top), greys.max())
    return Image.fromarray((255 * greys / white).round().clip(0, 255).astype(np.uint8))
