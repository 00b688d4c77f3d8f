"""Chapter 4: RL against RCR as generators of positive reviews."""

import copy
from dataclasses import dataclass
from typing import Literal, get_args

import pandas as pd
from pydantic import Field

from lib.lagrangian import Multiplier
from lib.nets.fitting import build
from lib.nets.sequence import Decoder
from lib.nets.words import Vocabulary
from lib.report.intervals import means
from lib.runs.cache import cached
from lib.runs.fingerprint import fingerprint
from lib.runs.weights import cached_fit
from lib.studies.origin import Origin
from lib.studies.settings import Common, Several, Split, by_profile
from lib.textgen.corpus import Corpus, Reviews, read_yelp
from lib.textgen.generator import VAE, fit_language_model, fit_vae, generate
from lib.textgen.grammar import write_corpus
from lib.textgen.scoring import Rater, score_rater, score_sentences
from lib.textgen.sentiment import Classifier, fit_classifier
from lib.textgen.training import Training, reinforce

Method = Literal["real", "vae", "rl", "rcr", "rl_unanchored", "rcr_unanchored"]


class Settings(Common):
    methods: Several[Method] = get_args(Method)
    split: Split = "test"
    train_lines: int = by_profile(2000, 30_000, 267_314, ge=100)
    held_out_lines: int = by_profile(2000, 76_392, 76_392, ge=500)
    width: int = by_profile(64, 192, 256, ge=8, le=4096)
    epochs: int = by_profile(3, 3, 6, ge=1, le=1000)
    n_steps: int = by_profile(100, 300, 2000, ge=1, le=10_000_000)
    n_samples: int = by_profile(300, 10_000, 10_000, ge=10, le=1_000_000)
    alpha: float = Field(0.1, ge=0, le=1)
    lambda_max: float = Field(1.0, ge=0)
    policy_rate: float = Field(5e-4, gt=0, le=1)
    multiplier_rate: float = Field(0.03, gt=0, le=1)
    anchor: float = Field(0.1, ge=0)

    data_fields = ("data_dir", "train_lines", "held_out_lines")

    def read_data(self) -> Corpus | None:
        return self.cut(read_yelp(self.data_dir)) if self.data_dir else None

    def cut(self, corpus: Corpus) -> Corpus:
        held = self.held_out_lines
        return Corpus(corpus.train.head(self.train_lines), corpus.dev.head(held), corpus.test.head(held))


@dataclass(frozen=True)
class World:
    origin: Origin
    corpus: Corpus
    words: Vocabulary
    generator: Decoder
    language_model: Decoder
    constraint: Rater
    judge: Rater


@dataclass(frozen=True)
class Outcome:
    curves: pd.DataFrame  # a row for each method and training step
    samples: pd.DataFrame  # a row for each method and sentence, with its scores


def run(settings: Settings) -> pd.DataFrame:
    return summarise(compare(prepare(settings), settings))


def prepare(settings: Settings) -> World:
    corpus = settings.read_data() or settings.cut(write_corpus(settings.data_rng("grammar")))
    seed, device, sentences = settings.seed, settings.torch_device, corpus.train.sentences
    words = Vocabulary.of(sentences, min_count=5)

    vae = build(lambda: VAE(len(words), settings.width), seed, device)
    cached_fit(fit_vae, vae, sentences, words, settings.epochs, seed)
    language_model = build(lambda: Decoder(len(words), settings.width, 0), seed + 1, device)
    cached_fit(fit_language_model, language_model, sentences, words, settings.epochs, seed + 1)
    constraint = _rater(corpus.train, words, seed, settings)
    # The judge shares no sentence with the constraint, and is the same for every seed.
    fresh = _split_dev(corpus)[1].without(sentences)
    judge = _rater(fresh, Vocabulary.of(fresh.sentences, min_count=2), settings.data_seed, settings)
    return World(_origin(corpus, settings), corpus, words, vae.decoder, language_model, constraint, judge)


def compare(world: World, settings: Settings) -> Outcome:
    real, rest_of_dev = _split_dev(world.corpus)
    references = world.corpus.test if settings.split == "test" else rest_of_dev
    curves, samples = [], []
    for method in settings.methods:
        if method == "real":
            rows = settings.data_rng("real").permutation(len(real))[: settings.n_samples]
            sentences = [real[row] for row in rows]
        else:
            generator = copy.deepcopy(world.generator)
            if method != "vae":
                how = _training(method, settings)
                curve = cached_fit(
                    reinforce, generator, world.language_model, world.constraint[0], how, settings.seed
                )
                curves.append(curve.assign(method=method))
            sentences = list(
                cached(generate, generator, world.words, settings.n_samples, settings.seed)["sentence"]
            )
        scored = cached(score_sentences, sentences, references.positive, world.judge, world.constraint)
        samples.append(scored.assign(method=method))
    return Outcome(
        pd.concat(curves or [pd.DataFrame()], ignore_index=True), pd.concat(samples, ignore_index=True)
    )


def summarise(outcome: Outcome) -> pd.DataFrame:
    return means(outcome.samples.drop(columns="sentence"), by=["method"])


def raters(world: World) -> pd.DataFrame:
    """Both classifiers on the test sentences that neither was trained on."""
    corpus = world.corpus
    unseen = corpus.test.without(corpus.train.sentences + corpus.dev.sentences)
    rows = {"constraint": world.constraint, "judge": world.judge}
    return pd.concat(
        [cached(score_rater, rater, unseen).assign(classifier=name) for name, rater in rows.items()]
    )


def _split_dev(corpus: Corpus) -> tuple[list[str], Reviews]:
    """A third of the positives makes the `real` row. The judge and the references must do without them."""
    dev = corpus.dev
    return dev.positive[::3], Reviews(dev.negative, dev.positive[1::3] + dev.positive[2::3])


def _rater(reviews: Reviews, words: Vocabulary, seed: int, settings: Settings) -> Rater:
    net = build(lambda: Classifier(len(words)), seed, settings.torch_device)
    cached_fit(fit_classifier, net, reviews, words, min(settings.epochs, 3), seed)  # more only overfits
    return net, words


def _training(method: Method, settings: Settings) -> Training:
    constrained = Multiplier(settings.alpha, settings.multiplier_rate, settings.lambda_max)
    multiplier = constrained if method.startswith("rcr") else Multiplier(alpha=0, step=0, cap=0)
    anchor = 0.0 if method.endswith("unanchored") else settings.anchor
    return Training(method, settings.n_steps, settings.policy_rate, multiplier, anchor)


def _origin(corpus: Corpus, settings: Settings) -> Origin:
    train, held = corpus.train, corpus.test if settings.split == "test" else _split_dev(corpus)[1]
    shared = len(train.sentences) - len(train.without(corpus.dev.sentences + corpus.test.sentences).sentences)
    total = len(train.sentences)
    sizes = (
        f"{total:,} training sentences ({len(train.negative) / total:.0%} negative; "
        f"{shared / total:.0%} recur verbatim in dev or test) and "
        f"{len(held.positive):,} positive {settings.split} sentences as references"
    )
    name, source = (
        ("yelp", "Yelp reviews") if settings.data_dir else ("demo", "demo data (reviews from a grammar)")
    )
    return Origin(name, f"{source}, {sizes}", fingerprint(corpus))
