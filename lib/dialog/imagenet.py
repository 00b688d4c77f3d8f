"""The pretrained weights of the ResNet-50, at one revision, so that image features never change unseen."""

from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors import SafetensorError, safe_open

from lib.errors import InputError

WEIGHTS, REVISION = "timm/resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef"


def weights_file() -> Path:
    """From Hugging Face's cache. Only the first call needs the network."""
    try:
        path = Path(hf_hub_download(WEIGHTS, "model.safetensors", revision=REVISION))
    except Exception as error:  # the hub's own, or those of whichever HTTP library it uses
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f"the ResNet-50's weights ({WEIGHTS}, 100 MB) could not be downloaded from huggingface.co: "
            f"{cause} Run `recbook fetch resnet` when there is a network, "
            "or set HF_HOME to a copy of the folder that it fills"
        ) from None
    try:
        with safe_open(path, "numpy"):
            return path
    except SafetensorError:
        raise InputError(
            f"{path.resolve()} is cut short: delete it, and run `recbook fetch resnet`"
        ) from None
