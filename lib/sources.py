"""The real data files: where each lives in a data folder, where it comes from, and downloading it."""

import hashlib
import sys
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from lib.errors import InputError
from lib.files import replacing


@dataclass(frozen=True)
class Source:
    folder: str
    name: str
    address: str  # of the folder that serves the file
    rows: tuple[int, ...] = ()  # the counts that a whole copy may have
    git_blob: str | None = None  # the official file's hash
    member: tuple[str, str | None] = ("", None)  # in a zip: how a name ends, and that file's SHA-256 if known
    archive: str | None = None  # the zip that it is served in

    @property
    def url(self) -> str:
        return self.address + (self.archive or self.name)

    def locate(self, data_dir: Path) -> Path:
        """The file, or the folder that a zip was unpacked into."""
        path = data_dir / self.folder / self.name
        if path.is_file():
            return path
        if path.suffix == ".zip" and path.with_suffix("").is_dir():
            return path.with_suffix("")
        strays = [
            *data_dir.glob(self.name),
            *data_dir.glob(f"*/{self.name}"),
            *data_dir.glob(f"*/*/{self.name}"),
        ]
        hint = (
            f" There is a copy at {strays[0]}: move it, or correct data_dir (RECBOOK_DATA)." if strays else ""
        )
        raise InputError(f"{path} is missing.{hint} {self._remedy}")

    def damaged(self, path: Path, cause: str) -> InputError:
        return InputError(f"{path} is cut short or damaged: {cause}. {self._remedy}")

    def check_rows(self, path: Path, rows: int) -> None:
        if rows not in self.rows:
            whole = " or ".join(f"{count:,}" for count in self.rows)
            raise self.damaged(path, f"it has {rows:,} rows, and a whole copy has {whole}")

    @property
    def _remedy(self) -> str:
        return f"Run `recbook fetch {self.folder}`, or download {self.url} yourself."


_ZAPPOS = "https://vision.cs.utexas.edu/projects/finegrained/utzap50k/"
_YELP = (
    "https://raw.githubusercontent.com/shentianxiao/language-style-transfer/"
    "f078a9d342705ea62b04dd3ac5926d3467c2ac63/data/yelp/"
)
_TOURS = "https://raw.githubusercontent.com/lpeska/HT2020/209a3abf60fdeefda53a96f736192caaab60281c/"
_LABELS_SHA256 = "9240be4304aa4bc66f3e127bc633426ca545ebcc2d70a755fd1bbbc734ade32e"

ZAPPOS_LABELS = Source(
    "zappos", "ut-zap50k-data.zip", _ZAPPOS, (50_025,), member=("meta-data.csv", _LABELS_SHA256)
)
ZAPPOS_IMAGES = Source("zappos", "ut-zap50k-images.zip", _ZAPPOS, member=(".jpg", None))

# A public cut of the training files to 30,000 lines is in circulation, and is accepted too.
YELP = {
    part: Source("yelp", f"sentiment.{part}", _YELP, rows, git_blob)
    for part, (rows, git_blob) in {
        "train.0": ((176_787, 30_000), "036fc63dbd061c90f6ee7239153a091e65efebaf"),
        "train.1": ((267_314, 30_000), "bacfff7637e2e98b9c37590c29e81f0ec99bf7ab"),
        "dev.0": ((25_278,), "1d011d817f637bece07533d8ef8e70227298f980"),
        "dev.1": ((38_205,), "f36e27ed83f3581ed17470ed4add7a2e56845df5"),
        "test.0": ((50_278,), "897fb6c896404c65f6dc062a9827f2d6b586ad59"),
        "test.1": ((76_392,), "219a8fb4b7c10520f21422e273dc38c72c0100c9"),
    }.items()
}

TOURS = {
    "tours2018": Source("clicks", "recent_implicit_feedback.csv", _TOURS + "onlineResults/", (16_277,)),
    "tours2020": Source(
        "clicks",
        "recent_implicit_feedback_HT2020_online.csv",
        _TOURS + "onlineResults_secondExperiment/",
        (11_263,),
    ),
}

CLOTHES = Source(
    "clicks",
    "e-shop clothing 2008.csv",
    "https://archive.ics.uci.edu/static/public/553/",
    (165_474,),
    archive="clickstream+data+for+online+shopping.zip",
)

PHRASES = Source(
    "phrases",
    "relative_captions_shoes.json",
    "https://raw.githubusercontent.com/XiaoxiaoGuo/fashion-retrieval/"
    "58f6aa9908d319c5d9b3c480dd3a42682ff4e2be/dataset/",
    git_blob="4429b41a445f74e358af6e458ab60d3cc9cae158",
)

SOURCES = [ZAPPOS_LABELS, ZAPPOS_IMAGES, *YELP.values(), *TOURS.values(), CLOTHES, PHRASES]
TERMS = {
    "zappos": "zappos: UT-Zappos50K, by Yu & Grauman (CVPR 2014). 300 MB.\n"
    f"  For academic, non-commercial use only. See {_ZAPPOS}",
    "yelp": "yelp: Yelp review sentences, prepared by Shen et al. (NeurIPS 2017). 30 MB.\n"
    "  Their repository is under Apache-2.0; the reviews come from Yelp, whose own terms may apply.",
    "clicks": "clicks: a tour operator's logs, by Peska & Vojtas (HT 2020), and a clothes shop's,\n"
    "  by Lapczynski & Bialowas (UCI data set 553). 9 MB.\n"
    "  The first has no stated licence. The second is under CC BY 4.0, to our knowledge.",
    "phrases": "phrases: comments on shoes, written by crowd workers for Guo et al. (NeurIPS 2018). 2 MB.\n"
    "  Their repository is under the MIT licence.",
    "siglip": "siglip: the image-text model google/siglip-base-patch16-224, by Zhai et al. (2023). 810 MB.\n"
    "  Under Apache-2.0. It comes from huggingface.co, and goes to its cache (HF_HOME).",
    "resnet": "resnet: the ResNet-50 weights timm/resnet50.a1_in1k, by Wightman et al. (2021). 100 MB.\n"
    "  Under Apache-2.0. They come from huggingface.co, and go to its cache (HF_HOME).",
}


def fetch(source: Source, data_dir: Path, mirror: str | None = None) -> str:
    """Returns what was done. A `mirror` serves the layout of a data folder."""
    import pooch  # here, as every chapter imports this module and none downloads
    import requests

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
