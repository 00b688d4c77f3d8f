"""SigLIP (Zhai et al. 2023), a frozen model that puts pictures and phrases in one space.

Like `resnet`, its features are cached by this module's code, so it imports little of `lib`.
"""

import io
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn import functional as F

from lib.errors import InputError

WEIGHTS, REVISION = "google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
FILES = ("config.json", "tokenizer.json", "model.safetensors")
SIDE, N_TOKENS, END = 224, 64, 1  # as it was trained: a phrase is padded to that length with its end mark
BATCH = 8  # images


def model_folder() -> Path:
    """In Hugging Face's cache. Only the first call needs the network."""
    if not find_spec("transformers"):
        raise InputError('the image-text model needs the package transformers: pip install ".[siglip]"')
    try:
        paths = [Path(hf_hub_download(WEIGHTS, name, revision=REVISION)) for name in FILES]
    except Exception as error:  # the hub's own, or those of whichever HTTP library it uses
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f"the image-text model ({WEIGHTS}, 810 MB) could not be downloaded from huggingface.co: "
            f"{cause} Run `recbook fetch siglip` when there is a network"
        ) from None
    return paths[0].parent


@cache
def _loaded(device: str) -> tuple[Any, Any]:
    """The network and its tokenizer."""
    folder = model_folder()
    from tokenizers import Tokenizer
    from transformers import SiglipModel, logging

    logging.set_verbosity_error()  # it warns of token numbers in the configuration that nothing uses
    logging.disable_progress_bar()
    net = SiglipModel.from_pretrained(folder)
    net.to(device)
    return net.eval(), Tokenizer.from_file(str(folder / "tokenizer.json"))


@torch.no_grad()
def image_embeddings(images: list[bytes], device: str) -> np.ndarray:
    """(images, 768), each of length 1. A picture is padded to a square on white."""
    net, rows = _loaded(device)[0].vision_model, []
    for first in range(0, len(images), BATCH):
        opened = [Image.open(io.BytesIO(image)).convert("RGB") for image in images[first : first + BATCH]]
        squares = np.array([ImageOps.pad(image, (SIDE, SIDE), color="white") for image in opened])
        pixels = torch.as_tensor(squares, device=device).permute(0, 3, 1, 2) / 127.5 - 1
        rows.append(F.normalize(net(pixels).pooler_output, dim=1).half().cpu())
    return torch.cat(rows).numpy()


@lru_cache(1000)
@torch.no_grad()
def text_embedding(text: str, device: str) -> Tensor:
    net, tokenizer = _loaded(device)
    tokens = (tokenizer.encode(text).ids[: N_TOKENS - 1] + [END] * N_TOKENS)[:N_TOKENS]
    return F.normalize(net.text_model(torch.tensor([tokens], device=device)).pooler_output[0], dim=0).cpu()


class Pictures:
    """A catalogue's `embeddings`, which can be asked about a phrase. `noun` is what they all show."""

    def __init__(self, embeddings: np.ndarray, noun: str, device: str) -> None:
        self.embeddings, self.noun, self.device = torch.as_tensor(embeddings).float(), noun, device
        self.plain = text_embedding(f"a photo of {noun}", device)

    def fits(self, phrase: str) -> np.ndarray:
        """(items,). Without the plain noun's share, the most typical pictures would win every query."""
        return self._standard(text_embedding(f"a photo of {phrase} {self.noun}", self.device) - self.plain)

    def resembles(self, item: int) -> np.ndarray:
        return self._standard(self.embeddings[item])

    def _standard(self, direction: Tensor) -> np.ndarray:
        scores = self.embeddings @ direction
        return ((scores - scores.mean()) / (scores.std() + 1e-9)).numpy()
