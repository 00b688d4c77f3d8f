"""UT-Zappos50K (Yu & Grauman 2014), read from its two zips or from the folders that they unpack to."""

import io
import zipfile
import zlib
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from lib.dialog.catalogue import Attributes, Catalogue
from lib.sources import ZAPPOS_IMAGES, ZAPPOS_LABELS, Source

ATTRIBUTES = ["Category", "SubCategory", "HeelHeight", "Closure", "Gender", "ToeStyle"]


def read_zappos(data_dir: Path) -> Catalogue:
    table = _read_labels(data_dir)
    path = ZAPPOS_IMAGES.locate(data_dir)
    files = _read_files(ZAPPOS_IMAGES, path, ".jpg")
    # Folder names differ between the index and the disk, so the join is on the file's name.
    images = [files.get(cid.replace("-", ".") + ".jpg", b"") for cid in table["CID"]]
    whole = [image.rstrip(b"\0").endswith(b"\xff\xd9") for image in images]  # a JPEG's last marker
    if whole.count(False) > 1:  # a copy that is in circulation lacks one
        example = table["CID"][[not ok for ok in whole]].iloc[0]
        raise ZAPPOS_IMAGES.damaged(
            path, f"{whole.count(False):,} shoes lack a whole image, such as {example}"
        )

    table = table[whole]
    # This reading of cells with several values gives the paper's class counts: 4, 21, 7, 18, 8, 19.
    table = table.assign(**{name: table[name].str.partition(";")[0] for name in ("Closure", "ToeStyle")})
    attributes = Attributes.of(table[ATTRIBUTES])
    return Catalogue(
        attributes,
        ids=table["CID"].to_numpy(str),
        products=table["CID"].str.partition("-")[0].to_numpy(str),
        labels=attributes.labels(table),
        images=[image for image, ok in zip(images, whole, strict=True) if ok],
    )


def jpeg_quality(image: bytes) -> int:
    """The setting whose quantisation table is nearest the file's. Copies of the set differ in it."""

    def table(file: io.BytesIO) -> np.ndarray:
        return np.array(JpegImageFile(file).quantization[0])

    def table_at(quality: int) -> np.ndarray:
        Image.new("L", (8, 8)).save(file := io.BytesIO(), "JPEG", quality=quality)
        return table(io.BytesIO(file.getvalue()))

    return min(range(1, 101), key=lambda quality: np.abs(table_at(quality) - table(io.BytesIO(image))).sum())


def _read_labels(data_dir: Path) -> pd.DataFrame:
    path = ZAPPOS_LABELS.locate(data_dir)
    content = _read_files(ZAPPOS_LABELS, path, "meta-data.csv").get("meta-data.csv")
    if content is None:
        raise ZAPPOS_LABELS.damaged(path, "it holds no meta-data.csv")
    try:
        table = pd.read_csv(
            io.BytesIO(content), usecols=["CID", *ATTRIBUTES], dtype=str, keep_default_na=False
        )
    except ValueError as error:
        raise ZAPPOS_LABELS.damaged(path, f"meta-data.csv cannot be read ({error})") from None
    ZAPPOS_LABELS.check_rows(path, len(table))
    return table


def _read_files(source: Source, path: Path, ending: str) -> dict[str, bytes]:
    if path.is_dir():
        return {file.name: file.read_bytes() for file in path.rglob(f"*{ending}") if file.is_file()}
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith(ending)]
            return {PurePosixPath(name).name: archive.read(name) for name in names}
    except (zipfile.BadZipFile, zlib.error) as error:
        raise source.damaged(path, f"it is not a whole zip ({error})") from None
