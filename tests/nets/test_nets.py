from collections import Counter

import pytest
import torch

from lib.nets import Decoder, Encoder, Vocabulary, build, draw, seeded


def test_sentences_survive_encoding():
    words = Vocabulary.of(["a b", "a b c <pad> <pad>"], min_count=2)
    assert words.decode(words.encode(["b a c", "", "<pad> a"])) == ["b a <unk>", "", "<unk> a"]


def test_draws_follow_their_probabilities():
    with seeded(0):
        drawn = draw(torch.tensor([0.0, 0.2, 0.0, 0.8, 0.0]).expand(10_000, -1), 2).flatten()
    assert set(drawn.tolist()) == {1, 3}
    assert (drawn == 1).float().mean() == pytest.approx(0.2, abs=0.01)


def test_a_decoder_samples_with_the_probabilities_that_it_reports():
    decoder, code = build(lambda: Decoder(4, 8, 2), 0, "cpu"), torch.tensor([[3.0, -2.0]])
    with seeded(0):
        counts = Counter(map(tuple, decoder.sample(code.expand(30_000, -1), 3).tolist()))
    chances = decoder.log_prob(torch.tensor(list(counts)), code.expand(len(counts), -1)).exp()
    assert chances.sum().item() == pytest.approx(1, abs=1e-4)
    assert chances.tolist() == pytest.approx([count / 30_000 for count in counts.values()], abs=0.01)


def test_an_encoder_ignores_padding():
    encoder = build(lambda: Encoder(6, 8, 3), 0, "cpu")
    assert torch.allclose(
        encoder(torch.tensor([[3, 1]]))[0], encoder(torch.tensor([[3, 1, 0], [4, 5, 1]]))[0], atol=1e-6
    )
