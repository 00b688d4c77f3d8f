import numpy as np
import pytest

from lib.dialog import resnet
from lib.dialog.drawings import draw_catalogue
from lib.dialog.resnet import N_FEATURES, channel_axes, image_features


def test_untrained_features_are_seeded_and_independent_of_the_batch():
    images = draw_catalogue(20, np.random.default_rng(0)).images
    axes = channel_axes(images, False, "cpu")
    together, alone = (
        image_features(some, axes, False, "cpu").astype(float) for some in (images, images[2:3])
    )
    np.testing.assert_allclose(together[2], alone[0], atol=1e-2)
    assert not np.allclose(together[0], together[2], atol=1e-2)
    cells = together[:, N_FEATURES:].reshape(-1, 192)
    assert cells.mean(0) == pytest.approx(0, abs=0.01)
    assert cells.std(0)[[63, 191]] == pytest.approx(1, abs=0.01), "each block's first component is whitened"


def test_the_untrained_network_gives_the_same_features_without_its_zero_branches(monkeypatch):
    images, axes = draw_catalogue(3, np.random.default_rng(0)).images, np.eye(1537, 192, dtype=np.float32)
    quick = image_features(images, axes, False, "cpu")
    monkeypatch.setattr(resnet, "_drop_zero_branches", lambda net: None)
    assert np.array_equal(quick, image_features(images, axes, False, "cpu"))


def test_features_do_not_depend_on_the_number_of_cores(monkeypatch):
    images, axes = draw_catalogue(40, np.random.default_rng(0)).images, np.eye(1537, 192, dtype=np.float32)
    features = []
    for cores in (1, 3):
        monkeypatch.setattr(resnet, "cpu_count", lambda cores=cores: cores)
        features.append(image_features(images, axes, False, "cpu"))
    assert np.array_equal(*features)
