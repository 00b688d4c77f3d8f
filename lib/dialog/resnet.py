"""Image features from the frozen ResNet-50.

They are the slowest stage, and are cached by this module's code, so it imports little of `lib`.
"""

import io
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from joblib import cpu_count
from PIL import Image
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from lib.errors import InputError

WEIGHTS, REVISION = "timm/resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef"
SIZE = (136, 102)
IMAGENET_MEAN, IMAGENET_STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
N_FEATURES = 2048
MAP_SHAPE = (7, 9, 192)  # rows, columns, channels
KEPT = ((512, 64), (1024, 128))  # of the second and third block: its channels, and their axes in a map
BATCH = 16  # images
MAX_THREADS = 16  # each holds a batch in memory, and every run of a sweep starts its own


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


def image_features(images: list[bytes], axes: np.ndarray, pretrained: bool, device: str) -> np.ndarray:
    """A row for each image: the pooled last block (the paper's features), then a flat map of earlier ones."""
    projection = torch.as_tensor(axes, device=device)

    def reduce(pooled: Tensor, maps: Tensor) -> Tensor:
        return torch.cat([pooled, (maps @ projection[:-1] + projection[-1]).flatten(1)], 1).half()

    return _run(images, pretrained, device, reduce).numpy()


def channel_axes(images: list[bytes], pretrained: bool, device: str) -> np.ndarray:
    """The affine map to each block's whitened principal components. Whole maps would take 400 kB an image."""
    cells = _run(images, pretrained, device, lambda _, maps: maps.flatten(0, 2)).double()
    parts = []
    with _one_thread():
        for block, (_, n_axes) in zip(cells.split([n for n, _ in KEPT], 1), KEPT, strict=True):
            variances, axes = torch.linalg.eigh(block.T.cov())
            parts.append(axes[:, -n_axes:] / (variances[-n_axes:] + 1e-4 * variances[-1] + 1e-12).sqrt())
        linear = torch.block_diag(*parts)
        return torch.cat([linear, -cells.mean(0, keepdim=True) @ linear]).float().numpy()


def _run(
    images: list[bytes], pretrained: bool, device: str, reduce: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    """With ImageNet weights, or with seeded, untrained ones."""
    # Only here: the import takes over a second, and most runs find the features in the cache.
    from torchvision.models import resnet50
    from torchvision.transforms.functional import normalize

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        net = resnet50(zero_init_residual=True)
    if pretrained:
        net.load_state_dict(load_file(weights_file()))
    else:
        _drop_zero_branches(net)
    net.eval().to(device, memory_format=torch.channels_last)  # about four times as fast on a CPU

    @torch.no_grad()
    def embed(first: int) -> Tensor:
        files = [io.BytesIO(image) for image in images[first : first + BATCH]]
        decoded = np.array([Image.open(file).convert("RGB").resize(SIZE) for file in files])
        pixels = torch.as_tensor(decoded, device=device).permute(0, 3, 1, 2) / 255
        stem = net.maxpool(net.relu(net.bn1(net.conv1(normalize(pixels, IMAGENET_MEAN, IMAGENET_STD)))))
        second = net.layer2(net.layer1(stem))
        third = net.layer3(second)
        maps = torch.cat([F.avg_pool2d(second, 2, ceil_mode=True), third], 1).permute(0, 2, 3, 1)
        return reduce(net.layer4(third).mean((2, 3)), maps).cpu()

    # A batch to each thread: rounding then does not depend on their number, so all runs can share this.
    with _one_thread(), ThreadPoolExecutor(min(cpu_count(), MAX_THREADS)) as pool:
        return torch.cat(list(pool.map(embed, range(0, len(images), BATCH))))


def _drop_zero_branches(net: nn.Module) -> None:
    """Untrained, every residual branch ends in a scale of 0. The shortcuts alone give the same numbers."""
    for name in ("layer1", "layer2", "layer3", "layer4"):
        setattr(net, name, nn.Sequential(net.get_submodule(f"{name}.0.downsample"), nn.ReLU(inplace=True)))


@contextmanager
def _one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
