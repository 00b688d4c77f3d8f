"""An outside judge of sentiment, which shares neither architecture nor data with the constraint."""

from importlib.util import find_spec

import numpy as np

from lib.errors import InputError

# Fine-tuned on film reviews (SST-2), and never on Yelp's labels. Apache-2.0.
MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
REVISION = "714eb0fa89d2f80546fda750413ed43d93601a13"


def check_installed() -> None:
    if not find_spec("transformers"):
        raise InputError('outside_judge needs the package transformers: pip install ".[judge]"')


def outside_flags(sentences: list[str], device: str) -> np.ndarray:
    """Which sentences it calls negative."""
    from transformers import pipeline

    try:
        judge = pipeline("text-classification", MODEL, revision=REVISION, device=device)
    except OSError as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"the outside judge ({MODEL}, 270 MB) could not be downloaded: {cause}") from None
    different = sorted(dict.fromkeys(sentences), key=len)  # so a batch has little padding
    verdicts = dict(zip(different, judge(different, batch_size=64, truncation=True), strict=True))
    return np.array([verdicts[sentence]["label"] == "NEGATIVE" for sentence in sentences])
