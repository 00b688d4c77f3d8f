import numpy as np

from lib.dialog.catalogue import split_by_image, split_by_product
from lib.dialog.drawings import draw_catalogue
from lib.dialog.resnet import image_features
from lib.dialog.templates import template_sentences


def test_the_split_has_the_papers_size_and_smaller_ones_stay_on_their_side():
    (train, test), (few_train, few_test) = (
        split_by_image(50_024, n, np.random.default_rng(0)) for n in (10**6, 1000)
    )
    assert (len(train), len(test), len(few_train), len(few_test)) == (40_020, 10_004, 800, 200)
    assert not set(train) & set(test)
    assert set(few_train) < set(train)
    assert set(few_test) < set(test)


def test_validation_shares_no_product_with_training():
    products = np.arange(300) // 3
    train, held = split_by_product(products, np.random.default_rng(0))
    assert (len(train), len(held)) == (240, 60)
    assert not set(products[train]) & set(products[held])


def test_no_sentence_stands_for_two_requests():
    attributes = draw_catalogue(200, np.random.default_rng(0)).attributes
    assert {("SubCategory", "Flat"), ("HeelHeight", "Flat")} < set(attributes.requests)
    sentences = [sentence for options in template_sentences(attributes) for sentence in options]
    assert len(sentences) == len(set(sentences))


def test_untrained_features_are_seeded_and_independent_of_the_batch():
    images = draw_catalogue(3, np.random.default_rng(0)).images
    together, alone = image_features(images, False, "cpu"), image_features(images[2:], False, "cpu")
    np.testing.assert_allclose(together[2], alone[0], atol=1e-4)
    assert not np.allclose(together[0], together[2], atol=1e-4)
