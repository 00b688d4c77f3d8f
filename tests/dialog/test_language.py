import numpy as np

from lib.dialog.drawings import draw_catalogue
from lib.dialog.language import template_sentences


def test_no_sentence_stands_for_two_requests():
    attributes = draw_catalogue(200, np.random.default_rng(0)).attributes
    assert {("SubCategory", "Flat"), ("HeelHeight", "Flat")} < set(attributes.requests)
    sentences = [sentence for options in template_sentences(attributes) for sentence in options]
    assert len(sentences) == len(set(sentences))
