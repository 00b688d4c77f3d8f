import numpy as np
import pytest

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
