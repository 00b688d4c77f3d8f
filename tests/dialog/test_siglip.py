import io

import numpy as np
import pytest
import torch
from PIL import Image

from lib.dialog import siglip
from lib.errors import InputError


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """An untrained model of the same kind, in place of the download."""
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import SiglipConfig, SiglipModel

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    net = SiglipModel(SiglipConfig(text_config=sizes, vision_config=sizes)).eval()
    net.save_pretrained(tmp_path)
    tokenizer = Tokenizer(models.WordLevel({"?": 2, "red": 3, "shoes": 4}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    monkeypatch.setattr(siglip, "hf_hub_download", lambda _, name, revision: tmp_path / name)
    yield net
    siglip._loaded.cache_clear()
    siglip.text_embedding.cache_clear()


@pytest.mark.slow
def test_embeddings_are_the_librarys_own(tiny):
    pixels = np.random.default_rng(0).integers(256, size=(9, 224, 224, 3), dtype=np.uint8)
    files = [io.BytesIO() for _ in pixels]
    for file, picture in zip(files, pixels, strict=True):
        Image.fromarray(picture).save(file, "PNG")
    with torch.no_grad():
        scaled = torch.tensor(pixels).permute(0, 3, 1, 2) / 255
        expected = tiny(torch.tensor([[3, 4] + [1] * 62]), (scaled - 0.5) / 0.5)
    embeddings = siglip.image_embeddings([file.getvalue() for file in files], "cpu")
    assert embeddings == pytest.approx(expected.image_embeds.numpy(), abs=1e-3)
    assert siglip.text_embedding("red shoes", "cpu") == pytest.approx(expected.text_embeds[0], abs=1e-5)
    pictures = siglip.Pictures(embeddings, "shoes", "cpu")
    assert pictures.resembles(4).argmax() == 4
    assert pictures.fits("red " * 99).std(ddof=1) == pytest.approx(1, abs=1e-3)


def test_without_a_network_the_message_says_what_to_do(monkeypatch):
    def download(*_, **__):
        raise ConnectionError("No route.")

    monkeypatch.setattr(siglip, "hf_hub_download", download)
    with pytest.raises(InputError, match=r"No route\. Run `recbook fetch siglip`"):
        siglip.model_folder()
