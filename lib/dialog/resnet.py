"""The frozen ResNet-50. Its features are the slowest stage, so this imports nothing of `lib`."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file
from torchvision.models import resnet50
from torchvision.transforms.functional import normalize

WEIGHTS = "timm/resnet50.a1_in1k"
SIZE = (136, 102)
IMAGENET_MEAN, IMAGENET_STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def image_features(images: list[bytes], pretrained: bool, device: str) -> np.ndarray:
    """(images, 2048): the pooled last layer, with ImageNet weights or with seeded, untrained ones."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        net = resnet50(zero_init_residual=True)
    if pretrained:
        net.load_state_dict(load_file(hf_hub_download(WEIGHTS, "model.safetensors")))
    net.fc = torch.nn.Identity()
    net.eval().to(device, memory_format=torch.channels_last)  # about four times as fast on a CPU

    @torch.no_grad()
    def embed(first: int) -> np.ndarray:
        files = [io.BytesIO(image) for image in images[first : first + 16]]
        decoded = np.array([Image.open(file).convert("RGB").resize(SIZE) for file in files])
        pixels = torch.as_tensor(decoded, device=device).permute(0, 3, 1, 2) / 255
        return net(normalize(pixels, IMAGENET_MEAN, IMAGENET_STD)).cpu().numpy()

    # A batch to each thread: rounding then does not depend on their number, so all runs can share this.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(embed, range(0, len(images), 16))))
    finally:
        torch.set_num_threads(threads)
