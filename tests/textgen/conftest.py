from types import SimpleNamespace

import pytest

from lib.nets import TrainState, Vocabulary, build
from lib.textgen.data import Reviews
from lib.textgen.models import VAE, Classifier, Writer, fit_classifier, fit_language_model, fit_vae


@pytest.fixture(scope="session")
def cafe():
    """Four reviews, equally common, and networks trained on them. Copy a network to change it."""
    reviews = Reviews(["tea bad", "cake bad"] * 320, ["tea good", "cake good"] * 320)
    words = Vocabulary.of(reviews.sentences)
    vae = build(lambda: VAE(len(words), 32, 7), 0, "cpu")
    language_model = build(lambda: Writer(len(words), 32, 0, 7), 0, "cpu")
    constraint = build(lambda: Classifier(len(words), 16), 0, "cpu")
    fit_vae(TrainState(vae), reviews.sentences, words, 3, 0)
    fit_language_model(TrainState(language_model), reviews.sentences, words, 3, 0)
    fit_classifier(TrainState(constraint), reviews, words, 20, 0)
    return SimpleNamespace(
        reviews=reviews, words=words, vae=vae, language_model=language_model, constraint=constraint
    )
