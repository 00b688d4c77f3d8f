"""The real data files: where each lives in a data folder, and where it comes from."""

from dataclasses import dataclass
from pathlib import Path

from lib.errors import InputError


@dataclass(frozen=True)
class Source:
    folder: str
    name: str
    address: str  # of the folder that serves the file
    rows: tuple[int, ...] = ()  # the counts that a whole copy may have

    @property
    def url(self) -> str:
        return self.address + self.name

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
        return f"Download {self.url} into the folder {self.folder}/ of your data folder."


_ZAPPOS = "https://vision.cs.utexas.edu/projects/finegrained/utzap50k/"
_YELP = (
    "https://raw.githubusercontent.com/shentianxiao/language-style-transfer/"
    "f078a9d342705ea62b04dd3ac5926d3467c2ac63/data/yelp/"
)
_TOURS = "https://raw.githubusercontent.com/lpeska/HT2020/209a3abf60fdeefda53a96f736192caaab60281c/"

ZAPPOS_LABELS = Source("zappos", "ut-zap50k-data.zip", _ZAPPOS, (50_025,))
ZAPPOS_IMAGES = Source("zappos", "ut-zap50k-images.zip", _ZAPPOS)

# A public cut of the training files to 30,000 lines is in circulation, and is accepted too.
YELP = {
    part: Source("yelp", f"sentiment.{part}", _YELP, rows)
    for part, rows in {
        "train.0": (176_787, 30_000),
        "train.1": (267_314, 30_000),
        "dev.0": (25_278,),
        "dev.1": (38_205,),
        "test.0": (50_278,),
        "test.1": (76_392,),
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
