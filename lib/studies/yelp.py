"""Chapter 4: RL against RCR as generators of positive reviews.

`prepare` trains the networks that all methods share. Each entry of `METHODS` writes sentences with them,
and `compare` scores those.
"""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import pandas as pd
from pydantic import model_validator

from lib.lagrangian import Multiplier
from lib.nets import Vocabulary, build
from lib.report.statistics import means
from lib.runs.cache import cached
from lib.runs.fingerprint import fingerprint
from lib.runs.weights import cached_fit, cached_stages
from lib.studies.plugins import Constrained
from lib.studies.settings import (
    Existing,
    Origin,
    Results,
    Several,
    Split,
    by_profile,
    from_table,
    parameter,
)
from lib.textgen.data import Corpus, Reviews, read_own, read_yelp, write_corpus
from lib.textgen.metrics import SELF_BLEU_SAMPLES, score_flags, score_rater, score_sentences
from lib.textgen.models import (
    VAE,
    Classifier,
    Rater,
    Writer,
    fit_classifier,
    fit_language_model,
    fit_vae,
    generate,
    interpolation,
    usage,
)
from lib.textgen.outside import check_installed, outside_flags
from lib.textgen.rewards import Fluency, Overlap, Realness, Reward
from lib.textgen.training import Reinforce, Tuning, fit_generator, generate_rejecting

MAX_VOCABULARY = 20_000
FINETUNE_EPOCHS, FINETUNE_RATE = 2, 2e-3
REALNESS_SENTENCES = 20_000  # real ones, and as many generated, to pretrain that reward
OUTSIDE_SENTENCES = 1000  # that the outside judge reads of each method, as it is slow
RECORDED_SAMPLES = 7  # of each method, as in the paper's Table 3


@dataclass(frozen=True)
class Pretrained:
    """The corpus, and the networks that are trained on it before any method."""

    corpus: Corpus
    words: Vocabulary
    vae: VAE
    language_model: Writer
    constraint: Rater
    judge: Rater


class Written(NamedTuple):
    sentences: list[str]
    curve: pd.DataFrame | None = None  # of a method that trains on equation 11
    stages: dict[int, Writer] | None = None  # its generator, by the steps done


def _realness(shared: Pretrained, settings: "Settings") -> Reward:
    sentences, words = shared.corpus.train.sentences, shared.words
    rows = settings.data_rng("realness").permutation(len(sentences))[:REALNESS_SENTENCES]
    generated = cached(generate, shared.vae.decoder, words, len(rows), settings.seed + 1)["sentence"]
    examples = Reviews(negative=generated.tolist(), positive=[sentences[row] for row in rows])
    discriminator, _ = _rater(examples, words, settings.seed, settings)
    return Realness(discriminator, words.encode(sentences, settings.torch_device))


REWARDS: dict[str, Callable[[Pretrained, "Settings"], Reward]] = {
    "language_model": lambda shared, _: Fluency(shared.language_model),
    "discriminator": _realness,
    "bleu": lambda shared, _: Overlap(shared.corpus.train.sentences, shared.words),
}


def _real(name: str, shared: Pretrained, settings: "Settings") -> Written:
    real, _ = _split_dev(shared.corpus)
    rows = settings.data_rng("real").permutation(len(real))[: settings.n_samples]
    return Written([real[row] for row in rows])


def _vae(name: str, shared: Pretrained, settings: "Settings") -> Written:
    return Written(_samples(shared.vae.decoder, shared, settings))


def _rl(name: str, shared: Pretrained, settings: "Settings", *, constrained: bool, anchored: bool) -> Written:
    how = _tuning(name, settings, settings.alpha)
    if not constrained:
        how = replace(how, multiplier=Multiplier(alpha=0, step=0, cap=0))
    if not anchored:
        how = replace(how, anchor=0.0)
    return _tuned(copy.deepcopy(shared.vae.decoder), how, shared, settings)


def _finetune(name: str, shared: Pretrained, settings: "Settings") -> Written:
    return Written(_samples(_finetuned(shared, settings.seed), shared, settings))


def _reject(name: str, shared: Pretrained, settings: "Settings") -> Written:
    net, n = shared.language_model, settings.n_samples
    kept = cached(generate_rejecting, net, shared.words, shared.constraint, n, settings.seed)
    return Written(kept["sentence"].tolist())


def _best(name: str, shared: Pretrained, settings: "Settings") -> Written:
    how = replace(_tuning(name, settings, settings.best_alpha), fluency=settings.best_fluency)
    return _tuned(_finetuned(shared, settings.seed), how, shared, settings)


METHODS: dict[str, Callable[[str, Pretrained, "Settings"], Written]] = {
    "real": _real,
    "vae": _vae,
    "rl": partial(_rl, constrained=False, anchored=True),
    "rcr": partial(_rl, constrained=True, anchored=True),
    "rl_unanchored": partial(_rl, constrained=False, anchored=False),
    "rcr_unanchored": partial(_rl, constrained=True, anchored=False),
    "finetune": _finetune,
    "reject": _reject,
    "best": _best,
}


class Settings(Constrained):
    methods: Several[str] = from_table(METHODS, METHODS, "The ways of writing sentences to compare")
    split: Split = parameter("test", "The sentences that BLEU compares with; validation is for tuning")
    wanted_file: Existing = parameter(
        None, "A file of your own sentences, one to a line, in place of positive reviews"
    )
    unwanted_file: Existing = parameter(None, "A file of sentences to avoid, in place of negative reviews")
    train_lines: int = by_profile(
        2000, 30_000, 267_314, "The most sentences to use from each training file", ge=100
    )
    held_out_lines: int = by_profile(
        2000, 76_392, 76_392, "The most sentences to use from each dev and test file", ge=500
    )
    width: int = by_profile(
        64, 192, 256, "Hidden units of the generator and the language model", ge=8, le=4096
    )
    epochs: int = by_profile(3, 3, 5, "Passes over the sentences in pretraining", ge=1, le=1000)
    n_steps: int = by_profile(100, 300, 500, "Steps of REINFORCE, on 64 sentences each", ge=1, le=10_000_000)
    n_samples: int = by_profile(300, 10_000, 10_000, "Sentences scored for each method", ge=10, le=1_000_000)
    reward: str = from_table(REWARDS, "language_model", "What says how good a sentence is, r(Y)")
    alpha: float = parameter(0.1, "α: the mean chance of a negative sentence that is allowed", ge=0, le=1)
    lambda_max: float = parameter(1.0, "The cap on λ, the price of a negative sentence", ge=0)
    policy_rate: float = parameter(5e-4, "η1: the generator's step size", gt=0, le=1)
    multiplier_rate: float = parameter(0.03, "η3: the step size of λ", gt=0, le=1)
    anchor: float = parameter(
        0.1, "Weight of the KL penalty that keeps rl, rcr and best near the pretrained generator", ge=0
    )
    best_alpha: float = parameter(0.02, "α for the method best", ge=0, le=1)
    best_fluency: float = parameter(
        -0.15, "Weight of the reward in the method best; below 0 it favours rarer phrases"
    )
    score_stages: bool = parameter(False, "Also score each generator at six earlier points of its training")
    outside_judge: bool = parameter(
        False, "Also count violations with DistilBERT, which needs the extra named judge and a download"
    )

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


@dataclass(frozen=True, kw_only=True)
class YelpResults(Results):
    """Its extras are `raters`, `latent`, the first few `samples` of each method, and on request `stages`."""

    samples: pd.DataFrame  # a row for each method and sentence, with its scores
    interpolation: pd.DataFrame  # from a negative sentence to a positive one, through the VAE's z


def run(settings: Settings) -> pd.DataFrame:
    return experiment(settings).table


def experiment(settings: Settings) -> YelpResults:
    settings.own_sources()  # a faulty plug-in is refused before any work
    if settings.outside_judge:
        check_installed()  # before any work, but not in `Settings`: reading a grid needs no judge
    with settings.on_its_threads():
        shared = prepare(settings)
        written = {name: METHODS[name](name, shared, settings) for name in settings.methods}
        samples, curves = compare(written, shared, settings)
        latent, path = _latent(shared, settings)
        extras = {"raters": _accuracy(shared, settings), "latent": latent, "samples": _first(samples)}
        if settings.score_stages:
            extras["stages"] = _by_stage(written, shared, settings)
        return YelpResults(
            origin=_origin(shared.corpus, settings),
            table=_summary(samples),
            curves=curves,
            extras=extras,
            samples=samples,
            interpolation=path,
        )


def prepare(settings: Settings) -> Pretrained:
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
    return Pretrained(corpus, words, vae, language_model, constraint, judge)


def compare(
    written: dict[str, Written], shared: Pretrained, settings: Settings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each method's sentences with their scores, and its learning curve."""
    samples, curves = [], []
    for name, (sentences, curve, _) in written.items():
        scored = _scored(sentences, shared, settings)
        if settings.outside_judge:
            flagged = cached(outside_flags, sentences[:OUTSIDE_SENTENCES], settings.torch_device)
            scored["vr_outside"] = pd.Series(flagged, dtype=float)
        samples.append(scored.assign(method=name))
        if curve is not None:
            curves.append(curve.assign(method=name))
    return pd.concat(samples, ignore_index=True), pd.concat(curves or [pd.DataFrame()], ignore_index=True)


def _scored(sentences: list[str], shared: Pretrained, settings: Settings) -> pd.DataFrame:
    references, known = _references(shared.corpus, settings), shared.corpus.train.sentences
    return cached(score_sentences, sentences, references, known, shared.judge, shared.constraint)


def _by_stage(written: dict[str, Written], shared: Pretrained, settings: Settings) -> pd.DataFrame:
    """What stopping early would have given: a row for each method that trains, and each number of steps."""
    n, scored = min(settings.n_samples, SELF_BLEU_SAMPLES), []
    for name, (_, _, stages) in written.items():
        for step, generator in (stages or {}).items():
            sentences = cached(generate, generator, shared.words, n, settings.seed)["sentence"].tolist()
            scored.append(_scored(sentences, shared, settings).assign(method=name, step=step))
    return _summary(pd.concat(scored), "step") if scored else pd.DataFrame()


def _vocabularies(sentences: list[str]) -> tuple[Vocabulary, Vocabulary]:
    """The generator's, then the constraint's: the same numbers, with rare words added at the end."""
    min_count = min(1 + len(sentences) // 15_000, 5)
    while len(words := Vocabulary.of(sentences, min_count)) > MAX_VOCABULARY:
        min_count *= 2
    rare = set(Vocabulary.of(sentences, math.ceil(min_count / 5)).words) - set(words.words)
    return words, Vocabulary((*words.words, *sorted(rare)))


def _split_dev(corpus: Corpus) -> tuple[list[str], Reviews]:
    """A third of the positives makes the `real` row. The judge and the references must do without them."""
    dev = corpus.dev
    return dev.positive[::3], Reviews(dev.negative, dev.positive[1::3] + dev.positive[2::3])


def _references(corpus: Corpus, settings: Settings) -> list[str]:
    held_out = corpus.test if settings.split == "test" else _split_dev(corpus)[1]
    return held_out.positive


def _rater(reviews: Reviews, words: Vocabulary, seed: int, settings: Settings) -> Rater:
    net = build(lambda: Classifier(len(words)), seed, settings.torch_device)
    cached_fit(fit_classifier, net, reviews, words, min(settings.epochs, 3), seed)  # more only overfits
    return net, words


def _finetuned(shared: Pretrained, seed: int) -> Writer:
    """The language model, on the positive sentences that it can write without `<unk>`."""
    net, known = copy.deepcopy(shared.language_model), set(shared.words.words)
    positive = shared.corpus.train.positive
    whole = [sentence for sentence in positive if known.issuperset(sentence.split())] or positive
    cached_fit(fit_language_model, net, whole, shared.words, FINETUNE_EPOCHS, seed, FINETUNE_RATE)
    return net


def _tuning(label: str, settings: Settings, alpha: float) -> Tuning:
    multiplier = settings.rule(alpha, settings.multiplier_rate, settings.lambda_max)
    return Tuning(label, settings.n_steps, Reinforce(settings.policy_rate), multiplier, settings.anchor)


def _tuned(generator: Writer, how: Tuning, shared: Pretrained, settings: Settings) -> Written:
    reward, constraint = REWARDS[settings.reward](shared, settings), shared.constraint[0]
    curve, earlier = cached_stages(fit_generator, generator, reward, constraint, how, settings.seed)
    return Written(_samples(generator, shared, settings), curve, earlier | {how.n_steps: generator})


def _samples(generator: Writer, shared: Pretrained, settings: Settings) -> list[str]:
    return cached(generate, generator, shared.words, settings.n_samples, settings.seed)["sentence"].tolist()


def _summary(samples: pd.DataFrame, *keys: str) -> pd.DataFrame:
    table = means(samples.drop(columns="sentence"), by=["method", *keys])
    return table.drop(columns=list(table.filter(regex="distinct._ci")))  # those describe a sample as a whole


def _first(samples: pd.DataFrame) -> pd.DataFrame:
    """The first sentences that each method wrote, with the judge's opinion."""
    first = samples.query("method != 'real'").groupby("method").head(RECORDED_SAMPLES)
    return first[["method", "sentence"]].assign(judge=first["vr"].map({0: "", 1: "negative"}))


def _accuracy(shared: Pretrained, settings: Settings) -> pd.DataFrame:
    """Of the two classifiers. "New" sentences are in no set that either was trained on."""
    corpus = shared.corpus
    cases = [
        ("constraint", "dev", corpus.dev),
        ("constraint", "dev, absent from training", corpus.dev.without(corpus.train.sentences)),
    ]
    if settings.split == "test":
        new = corpus.test.without(corpus.train.sentences + corpus.dev.sentences)
        cases += [("constraint", "test, new", new), ("judge", "test, new", new)]
    rows = [
        cached(score_rater, getattr(shared, name), reviews).assign(classifier=name, on=on)
        for name, on, reviews in cases
    ]
    if settings.outside_judge:
        _, on, reviews = cases[-1]
        some = reviews.head(OUTSIDE_SENTENCES)
        flagged = cached(outside_flags, some.sentences, settings.torch_device)
        rows.append(score_flags(flagged, some).assign(classifier="outside judge", on=on))
    return pd.concat(rows, ignore_index=True)


def _latent(shared: Pretrained, settings: Settings) -> tuple[pd.DataFrame, pd.DataFrame]:
    """How much the VAE uses z on dev sentences, and a path from a random negative one to a positive one."""
    vae, words, rng = shared.vae, shared.words, settings.data_rng("latent")
    dev = shared.corpus.dev.without(shared.corpus.train.sentences)
    sentences = dev.sentences
    sample = [sentences[row] for row in rng.permutation(len(sentences))[:1000]]
    first, last = (side[rng.integers(len(side))] for side in (dev.negative, dev.positive))
    return usage(vae, words, sample, settings.seed), interpolation(vae, words, first, last)


def _origin(corpus: Corpus, settings: Settings) -> Origin:
    train, total = corpus.train, len(corpus.train.sentences)
    recurring = total - len(train.without(corpus.dev.sentences + corpus.test.sentences).sentences)
    sizes = (
        f"{total:,} training sentences ({len(train.negative) / total:.0%} negative; "
        f"{recurring / total:.0%} recur verbatim in dev or test) and "
        f"{len(_references(corpus, settings)):,} positive {settings.split} sentences as references"
    )
    if settings.wanted_file:
        name, source = "own", "your sentences (unwanted ones are called negative)"
    elif settings.data_dir:
        name, source = "yelp", "Yelp reviews"
    else:
        name, source = "demo", "demo data (reviews from a grammar)"
    return Origin(name, f"{source}, {sizes}", fingerprint(corpus))
