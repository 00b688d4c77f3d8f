"""Downloading the real data. A file takes its place only after it has passed its check."""

import hashlib
import sys
import zipfile
import zlib
from pathlib import Path
from urllib.parse import quote

import pooch
import requests

from lib.errors import InputError
from lib.files import replacing
from lib.sources import Source


def fetch(source: Source, data_dir: Path, mirror: str | None = None) -> str:
    """Returns what was done. A `mirror` serves the layout of a data folder."""
    path = data_dir / source.folder / source.name
    if path.suffix == ".zip" and not path.exists() and path.with_suffix("").is_dir():
        return f"{path.with_suffix('')} is there, unpacked"
    if path.exists() and not fault(source, path):
        return f"{path} is there, and passes its check"

    path = path.resolve()  # if it is a link, the old file is kept beside what it links to
    url = f"{mirror.rstrip('/')}/{source.folder}/{quote(source.name)}" if mirror else source.url
    print(url, file=sys.stderr)
    with replacing(path) as draft:
        try:
            pooch.HTTPDownloader(progressbar=True, timeout=60)(url, draft, None)
            if source.archive and not mirror:
                with zipfile.ZipFile(draft) as archive:
                    content = archive.read(source.name)
                draft.write_bytes(content)
        except (requests.RequestException, zipfile.BadZipFile, zlib.error, KeyError) as error:
            raise InputError(
                f"{url} could not be downloaded whole, so nothing was kept of it: {error}"
            ) from None
        if cause := fault(source, draft):
            raise InputError(f"{url} is not the expected file, so nothing was kept of it: {cause}")
        old = path.rename(_unused_name(path)) if path.exists() else None
    return f"{path} was downloaded" + (
        f"; the file that was there failed its check, and is now {old.name}" if old else ""
    )


def fault(source: Source, path: Path) -> str | None:
    """What is wrong with the file, by a hash where one is known."""
    if source.name.endswith(".zip"):
        return _fault_in_zip(source, path)
    content = _with_unix_line_ends(path.read_bytes())
    if source.git_blob:
        found = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
        return None if found == source.git_blob else f"its git blob id is {found}, not {source.git_blob}"
    rows = sum(bool(line.strip()) for line in content.splitlines()) - 1
    return None if rows in source.rows else f"it has {rows:,} rows, not {source.rows[0]:,}"


def _fault_in_zip(source: Source, path: Path) -> str | None:
    try:
        with zipfile.ZipFile(path) as archive:
            if broken := archive.testzip():
                return f"{broken} in it fails its CRC"
            ending, sha256 = source.member
            names = [name for name in archive.namelist() if name.endswith(ending)]
            if not names:
                return f"it holds no {ending} file"
            contents = (_with_unix_line_ends(archive.read(name)) for name in names)
            if sha256 and not any(hashlib.sha256(content).hexdigest() == sha256 for content in contents):
                return f"its {ending} does not have the SHA-256 {sha256}"
    except (zipfile.BadZipFile, zlib.error) as error:
        return f"it is not a whole zip ({error})"
    return None


def _with_unix_line_ends(content: bytes) -> bytes:
    """The hashes are of that form. Git and unzip may change line ends, which the readers do not mind."""
    return content.replace(b"\r\n", b"\n")


def _unused_name(path: Path) -> Path:
    while path.exists() or path.is_symlink():
        path = path.with_name(f"{path.name}.old")
    return path
