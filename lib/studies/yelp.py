"""Chapter 4: RL against RCR as generators of positive reviews."""

import copy
import math
from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import pandas as pd
from pydantic import model_validator

from lib.lagrangian import Multiplier
from lib.nets import Vocabulary, build
from lib.report.statistics import means
from lib.runs.cache import cached
from lib.runs.fingerprint import fingerprint
from lib.runs.weights import cached_fit
from lib.studies.settings import (
    Common,
    Existing,
    Origin,
    Results,
    Several,
    Split,
    by_profile,
    parameter,
)
from lib.textgen.data import Corpus, Reviews, read_own, read_yelp, write_corpus
from lib.textgen.metrics import Rater, score_rater, score_sentences
from lib.textgen.models import (
    VAE,
    Classifier,
    Writer,
    fit_classifier,
    fit_language_model,
    fit_vae,
    generate,
    interpolation,
    usage,
)
from lib.textgen.training import Training, generate_rejecting, reinforce

Method = Literal["real", "vae", "rl", "rcr", "rl_unanchored", "rcr_unanchored", "finetune", "reject", "best"]
MAX_VOCABULARY = 20_000
FINETUNE_EPOCHS, FINETUNE_RATE = 2, 2e-3


class Settings(Common):
    methods: Several[Method] = parameter(
        get_args(Method), "Any of real, vae, rl, rcr, rl_unanchored, rcr_unanchored, finetune, reject, best"
    )
    split: Split = parameter("test", "Test, or validation for tuning")
    wanted_file: Existing = parameter(
        None, "Sentences of your own, one to a line, in place of positive reviews"
    )
    unwanted_file: Existing = parameter(None, "And in place of negative ones")
    train_lines: int = by_profile(2000, 30_000, 267_314, "At most, from each training file", ge=100)
    held_out_lines: int = by_profile(2000, 76_392, 76_392, "At most, from each dev and test file", ge=500)
    width: int = by_profile(64, 192, 256, "Of the LSTMs", ge=8, le=4096)
    epochs: int = by_profile(3, 3, 5, "Of pretraining", ge=1, le=1000)
    n_steps: int = by_profile(100, 300, 500, "Of REINFORCE, 64 sentences each", ge=1, le=10_000_000)
    n_samples: int = by_profile(300, 10_000, 10_000, "Sentences scored for each method", ge=10, le=1_000_000)
    alpha: float = parameter(0.1, "The mean cost that is allowed", ge=0, le=1)
    lambda_max: float = parameter(1.0, "The cap on the multiplier", ge=0)
    policy_rate: float = parameter(5e-4, "η1", gt=0, le=1)
    multiplier_rate: float = parameter(0.03, "η3", gt=0, le=1)
    anchor: float = parameter(
        0.1, "Weight of the KL penalty towards the pretrained generator, in rl, rcr and best", ge=0
    )
    best_alpha: float = parameter(0.02, "Alpha, for best", ge=0, le=1)
    best_fluency: float = parameter(-0.15, "Weight of the language model's reward, for best")

    data_fields = ("data_dir", "wanted_file", "unwanted_file", "train_lines", "held_out_lines")
    uses_torch = True

    @model_validator(mode="after")
    def _both_files(self) -> Self:
        if bool(self.wanted_file) != bool(self.unwanted_file):
            raise ValueError("wanted_file and unwanted_file go together: give both")
        return self

    def read_data(self) -> Corpus | None:
        if self.wanted_file and self.unwanted_file:
            return self.cut(read_own(self.wanted_file, self.unwanted_file))
        return self.cut(read_yelp(self.data_dir)) if self.data_dir else None

    def cut(self, corpus: Corpus) -> Corpus:
        held = self.held_out_lines
        return Corpus(corpus.train.head(self.train_lines), corpus.dev.head(held), corpus.test.head(held))


@dataclass(frozen=True)
class World:
    origin: Origin
    corpus: Corpus
    words: Vocabulary
    vae: VAE
    language_model: Writer
    constraint: Rater
    judge: Rater


@dataclass(frozen=True)
class Outcome:
    curves: pd.DataFrame  # a row for each method and training step
    samples: pd.DataFrame  # a row for each method and sentence, with its scores


def run(settings: Settings) -> pd.DataFrame:
    return experiment(settings).table


def experiment(settings: Settings) -> Results:
    with settings.on_its_threads():
        world = prepare(settings)
        outcome = compare(world, settings)
        return Results(origin=world.origin, table=summarise(outcome), curves=outcome.curves)


def prepare(settings: Settings) -> World:
    corpus = settings.read_data() or settings.cut(write_corpus(settings.data_rng("grammar")))
    seed, device, sentences = settings.seed, settings.torch_device, corpus.train.sentences
    words, every_word = _vocabularies(sentences)
    max_tokens = max(len(sentence.split()) for sentence in sentences) + 5

    vae = build(lambda: VAE(len(words), settings.width, max_tokens), seed, device)
    cached_fit(fit_vae, vae, sentences, words, settings.epochs, seed)
    language_model = build(lambda: Writer(len(words), settings.width, 0, max_tokens), seed + 1, device)
    cached_fit(fit_language_model, language_model, sentences, words, settings.epochs, seed + 1)
    constraint = _rater(corpus.train, every_word, seed, settings)
    # The judge shares no sentence with the constraint, and is the same for every seed.
    fresh = _split_dev(corpus)[1].without(sentences)
    judge = _rater(fresh, Vocabulary.of(fresh.sentences, min_count=2), settings.data_seed, settings)
    return World(_origin(corpus, settings), corpus, words, vae, language_model, constraint, judge)


def compare(world: World, settings: Settings) -> Outcome:
    real, rest_of_dev = _split_dev(world.corpus)
    references = (world.corpus.test if settings.split == "test" else rest_of_dev).positive
    words, n, seed = world.words, settings.n_samples, settings.seed
    curves, samples = [], []
    for method in settings.methods:
        if method == "real":
            sentences = [real[row] for row in settings.data_rng("real").permutation(len(real))[:n]]
        elif method == "reject":
            kept = cached(generate_rejecting, world.language_model, words, world.constraint, n, seed)
            sentences = list(kept["sentence"])
        else:
            tuned = method in ("finetune", "best")
            generator = _finetuned(world, seed) if tuned else copy.deepcopy(world.vae.decoder)
            if method not in ("vae", "finetune"):
                how = _training(method, settings)
                curve = cached_fit(reinforce, generator, world.language_model, world.constraint[0], how, seed)
                curves.append(curve.assign(method=method))
            sentences = list(cached(generate, generator, words, n, seed)["sentence"])
        known = world.corpus.train.sentences
        scored = cached(score_sentences, sentences, references, known, world.judge, world.constraint)
        samples.append(scored.assign(method=method))
    return Outcome(
        pd.concat(curves or [pd.DataFrame()], ignore_index=True), pd.concat(samples, ignore_index=True)
    )


def summarise(outcome: Outcome) -> pd.DataFrame:
    table = means(outcome.samples.drop(columns="sentence"), by=["method"])
    return table.drop(columns=list(table.filter(regex="distinct._ci")))  # those describe a sample as a whole


def raters(world: World, settings: Settings) -> pd.DataFrame:
    """The classifiers' accuracy. "New" sentences are in no set that either was trained on."""
    corpus = world.corpus
    cases = [
        ("constraint", "dev", corpus.dev),
        ("constraint", "dev, absent from training", corpus.dev.without(corpus.train.sentences)),
    ]
    if settings.split == "test":
        new = corpus.test.without(corpus.train.sentences + corpus.dev.sentences)
        cases += [("constraint", "test, new", new), ("judge", "test, new", new)]
    rows = [
        cached(score_rater, getattr(world, name), reviews).assign(classifier=name, on=on)
        for name, on, reviews in cases
    ]
    return pd.concat(rows, ignore_index=True)


def latent(world: World, settings: Settings) -> tuple[pd.DataFrame, pd.DataFrame]:
    """How much the VAE uses z on dev sentences, and a path from a random negative one to a positive one."""
    dev, rng = world.corpus.dev.without(world.corpus.train.sentences), settings.data_rng("latent")
    sample = [dev.sentences[row] for row in rng.permutation(len(dev.sentences))[:1000]]
    first, last = (side[rng.integers(len(side))] for side in (dev.negative, dev.positive))
    return usage(world.vae, world.words, sample, settings.seed), interpolation(
        world.vae, world.words, first, last
    )


def _vocabularies(sentences: list[str]) -> tuple[Vocabulary, Vocabulary]:
    """The generator's, then the constraint's: the same numbers, with rare words added at the end."""
    min_count = min(1 + len(sentences) // 15_000, 5)
    while len(words := Vocabulary.of(sentences, min_count)) > MAX_VOCABULARY:
        min_count *= 2
    rare = set(Vocabulary.of(sentences, math.ceil(min_count / 5)).words) - set(words.words)
    return words, Vocabulary((*words.words, *sorted(rare)))


def _finetuned(world: World, seed: int) -> Writer:
    """The language model, on the positive sentences that it can write without `<unk>`."""
    net, known = copy.deepcopy(world.language_model), set(world.words.words)
    positive = world.corpus.train.positive
    whole = [sentence for sentence in positive if known.issuperset(sentence.split())] or positive
    cached_fit(fit_language_model, net, whole, world.words, FINETUNE_EPOCHS, seed, FINETUNE_RATE)
    return net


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
    how = Training(method, settings.n_steps, settings.policy_rate, constrained, settings.anchor)
    if method == "best":
        return replace(
            how, multiplier=replace(constrained, alpha=settings.best_alpha), fluency=settings.best_fluency
        )
    if method.startswith("rl"):
        how = replace(how, multiplier=Multiplier(alpha=0, step=0, cap=0))
    return replace(how, anchor=0.0) if method.endswith("unanchored") else how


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
    if settings.wanted_file:
        name, source = "own", "your sentences (unwanted ones are called negative)"
    return Origin(name, f"{source}, {sizes}", fingerprint(corpus))
