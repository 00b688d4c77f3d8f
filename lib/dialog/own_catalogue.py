"""A catalogue of the user's own: a CSV file of attributes, and a folder of images."""

import csv
import io
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from lib.dialog.catalogue import Attributes, Catalogue
from lib.dialog.resnet import SIZE
from lib.errors import InputError
from lib.text import find_header, read_text

MAX_ITEMS, MAX_ATTRIBUTES, MAX_VALUES = 200_000, 12, 60
IMAGE_COLUMNS = ("image", "filename", "file")


def read_catalogue(path: Path, folder: Path) -> Catalogue:
    """The order of rows, and the letter case of names and labels, make no difference."""
    table = _read_table(path)
    names, products = table.pop("image"), table.pop("product") if "product" in table else None
    labels = table.drop(columns="id", errors="ignore").map(str.casefold)
    labels = labels[sorted(name for name in labels if (labels[name] != "").any())]
    attributes = _checked(Attributes.of(labels), path)
    files = _locate(names, folder, path)
    ids = pd.Series([file.relative_to(folder).as_posix() for file in files], names.index)
    if ids.duplicated().any():
        line = ids.duplicated().idxmax()
        raise InputError(f"{path}, line {line}: the image {ids[line]} is listed twice")
    products = ids if products is None else products.str.casefold().where(products != "", ids)
    with ThreadPoolExecutor() as pool:
        images = list(pool.map(_thumbnail, files))
    catalogue = Catalogue(
        attributes, np.array(list(ids)), np.array(list(products)), attributes.labels(labels), images
    )
    return catalogue[catalogue.ids.argsort()]


def _read_table(path: Path) -> pd.DataFrame:
    """Text cells, indexed by line. The header is the first line that names an image column."""
    if not path.is_file():
        raise InputError(f"{path} is a folder; items_csv must be a CSV file")
    lines = read_text(path).splitlines(keepends=True)
    first, separator, names = find_header(lines, lambda name: name.casefold() in IMAGE_COLUMNS)
    if len(names) < 2 or not {name.casefold() for name in names} & {*IMAGE_COLUMNS}:
        raise InputError(f"{path} needs a header row with the column image, and a column for each attribute")
    reader = csv.reader(lines[first:], delimiter=separator, skipinitialspace=True)
    rows = {}
    try:
        for row in reader:
            rows[first + reader.line_num] = [_tidy(cell) for cell in row]
    except csv.Error as error:
        raise InputError(f"{path}, line {first + reader.line_num}: {error}") from None
    header = [name.casefold() for name in rows.pop(min(rows))]
    rows = {line: row for line, row in rows.items() if any(row)}
    if not 0 < len(rows) <= MAX_ITEMS:
        raise InputError(f"{path} has {len(rows):,} items; it needs some, and the limit is {MAX_ITEMS:,}")
    named = [column for column, name in enumerate(header) if name]
    for line, row in rows.items():
        if len(row) <= named[-1] or any(row[len(header) :]):
            raise InputError(f"{path}, line {line}: {len(row)} cells, but the header has {len(header)}")
    header = ["image" if name in IMAGE_COLUMNS else name for name in header]
    cells = [[row[column] for column in named] for row in rows.values()]
    table = pd.DataFrame(cells, list(rows), [header[column] for column in named])
    if table.columns.has_duplicates:
        raise InputError(f"{path} has the column {table.columns[table.columns.duplicated()][0]} twice")
    return table


def _tidy(text: str) -> str:
    """macOS writes accents in file names in another form than editors do."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _checked(attributes: Attributes, path: Path) -> Attributes:
    if not 0 < len(attributes.names) <= MAX_ATTRIBUTES:
        raise InputError(f"{path} has {len(attributes.names)} attributes, and needs 1 to {MAX_ATTRIBUTES}")
    for name, size in zip(attributes.names, attributes.sizes, strict=True):
        if size > MAX_VALUES:
            raise InputError(
                f"{path}: the column {name} has {size:,} different values, and an attribute may have "
                f"{MAX_VALUES}. Group its values, or remove it"
            )
    return attributes


def _locate(names: pd.Series, folder: Path, path: Path) -> list[Path]:
    """A cell names a file anywhere below `folder`. Its folders tell files of one name apart."""
    by_name: dict[str, list[Path]] = {}
    for file in folder.rglob("*"):
        by_name.setdefault(_tidy(file.name).casefold(), []).append(file)
    files = []
    for line, name in names.items():
        cell = PureWindowsPath(name)  # either slash, and any letter case
        found = by_name.get(cell.name.casefold(), [])
        found = [file for file in found if PureWindowsPath(*file.parts[-len(cell.parts) :]) == cell] or found
        exact = [file for file in found if file == folder / cell.as_posix()]
        if len(exact or found) != 1:
            raise InputError(f"{path}, line {line}: {folder} has {len(found) or 'no'} files named {name!r}")
        files += exact or found
    return files


def _thumbnail(file: Path) -> bytes:
    """Upright, on white, and padded to the shape that the ResNet is given."""
    try:
        with Image.open(file) as image:
            image.thumbnail((2 * SIZE[0], 2 * SIZE[0]))  # decodes no more of a large photograph than it must
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{file} cannot be read as an image ({error})") from None
    flat = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    ImageOps.pad(flat, SIZE, color="white").save(content := io.BytesIO(), "JPEG", quality=95)
    return content.getvalue()
