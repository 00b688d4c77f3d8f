import numpy as np
import pytest

from lib.dialog.catalogue import fifths_by_product, split_by_image
from lib.dialog.drawings import draw_catalogue
from lib.dialog.language import template_sentences
from lib.dialog.resnet import N_FEATURES, channel_axes, image_features


def test_the_split_has_the_papers_size_and_smaller_ones_stay_on_their_side():
    (train, test), (few_train, few_test) = (
        split_by_image(50_024, n, np.random.default_rng(0)) for n in (10**6, 1000)
    )
    assert (len(train), len(test), len(few_train), len(few_test)) == (40_020, 10_004, 800, 200)
    assert not set(train) & set(test)
    assert set(few_train) < set(train)
    assert set(few_test) < set(test)


def test_the_colours_of_a_product_stay_together():
    fifths = fifths_by_product(np.arange(300) // 3, np.random.default_rng(0))
    assert np.bincount(fifths).tolist() == [60] * 5
    assert (fifths.reshape(100, 3) == fifths[::3, None]).all()


def test_no_sentence_stands_for_two_requests():
    attributes = draw_catalogue(200, np.random.default_rng(0)).attributes
    assert {("SubCategory", "Flat"), ("HeelHeight", "Flat")} < set(attributes.requests)
    sentences = [sentence for options in template_sentences(attributes) for sentence in options]
    assert len(sentences) == len(set(sentences))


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
