"""What chapters 2 and 3 share: catalogues, perception, language and the supervised start."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from lib.dialog.catalogue import Attributes, Catalogue
from lib.dialog.drawings import draw_catalogue
from lib.dialog.environment import MAX_TURNS, Rules, Store
from lib.dialog.evaluation import Sessions
from lib.dialog.imagenet import WEIGHTS
from lib.dialog.own_catalogue import read_catalogue
from lib.dialog.perception import AttrNet, fit_attrnet, perceive, principal_axes, standardise
from lib.dialog.reader import Reader, fit_reader
from lib.dialog.resnet import N_FEATURES
from lib.dialog.simulator import Comments, Simulator, fit_simulator, labelled_sentences, sample_comments
from lib.dialog.templates import template_sentences
from lib.dialog.training import Networks, fit_start
from lib.dialog.zappos import jpeg_quality, read_zappos
from lib.errors import InputError
from lib.nets.fitting import build
from lib.nets.sequence import Encoder
from lib.nets.words import Vocabulary
from lib.runs.cache import cached
from lib.runs.fingerprint import fingerprint
from lib.runs.weights import cached_fit
from lib.sources import ZAPPOS_LABELS
from lib.studies.origin import Origin
from lib.studies.pictures import Pictures, ShoeSplit
from lib.studies.settings import Common, Existing, by_profile

DEMO_ITEMS = 2000


class ShoeSettings(Common):
    data_fields = ("data_dir", "items_csv", "images_dir")
    uses_torch = True

    split: ShoeSplit = "test"
    items_csv: Existing = None
    images_dir: Existing = None
    n_items: int = by_profile(400, 12_000, 50_025, ge=400, le=1_000_000)
    n_components: int = Field(64, ge=1, le=N_FEATURES)
    n_sentences: int = by_profile(8000, 20_000, 20_000, ge=100, le=1_000_000)
    epochs: int = by_profile(3, 6, 10, ge=1, le=1000)
    start_sessions: int = by_profile(2560, 25_600, 50_000, ge=0, le=100_000_000)
    eval_sessions: int = by_profile(100, 2000, 2000, ge=10, le=20_000)
    k: int = Field(1, ge=1, le=100)
    lambda_att: float = Field(0.5, ge=0)
    discriminator_rate: float = Field(8e-4, gt=0, le=1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _check_size(self.n_items // 5, self.k)
        if self.images_dir and not self.items_csv:
            raise ValueError("images_dir needs items_csv, the table of those images' attributes")
        return self

    def read_data(self) -> Catalogue | None:
        if self.items_csv:
            return read_catalogue(self.items_csv, self.images_dir or self.items_csv.parent)
        return read_zappos(self.data_dir) if self.data_dir else None

    @property
    def sessions(self) -> Sessions:
        """Those of evaluation."""
        return Sessions(self.eval_sessions, int(self.data_rng("sessions").integers(2**63)), self.seed)


@dataclass(frozen=True)
class World:
    origin: Origin
    catalogues: dict[str, Catalogue]  # "seen" and "unseen"
    stores: dict[str, Store]
    reader: Reader
    comments: pd.DataFrame  # the simulator's samples
    pictures: Pictures


def prepare(settings: ShoeSettings) -> World:
    real = settings.read_data()
    whole = real or draw_catalogue(DEMO_ITEMS, settings.data_rng("drawings"))
    attributes, device, seed = whole.attributes, settings.torch_device, settings.seed
    pictures = Pictures.of(whole, settings.n_items, settings.split, settings.data_rng, bool(real), device)
    catalogues = {name: whole[rows] for name, rows in pictures.rows.items()}
    _check_size(len(catalogues["unseen"]), settings.k)

    pooled = [pictures.features(name, pooled=True) for name in catalogues]
    scaled = dict(zip(catalogues, standardise(pooled, device), strict=True))
    attrnet = build(lambda: AttrNet(attributes), seed, device)
    cached_fit(fit_attrnet, attrnet, scaled["seen"], catalogues["seen"].labels, settings.epochs, seed)
    axes = principal_axes(scaled["seen"], settings.n_components)
    reader, sampled = _language(attributes, settings)
    comments, rules = Comments.of(sampled), Rules(settings.k, settings.lambda_att)
    stores = {
        name: Store(perceive(attrnet, scaled[name], axes, attributes), catalogue.labels, comments, rules)
        for name, catalogue in catalogues.items()
    }
    return World(_origin(whole, catalogues, settings), catalogues, stores, reader, sampled, pictures)


def start(world: World, settings: ShoeSettings) -> Networks:
    """A fresh copy of the pretrained recommender, with an untrained discriminator."""
    store = world.stores["seen"]
    nets = build(lambda: Networks(store.shelf), settings.seed, settings.torch_device)
    cached_fit(fit_start, nets, store, world.reader, settings.start_sessions, settings.seed)
    return nets


def language(world: World) -> pd.DataFrame:
    """The simulator's comments: whether each is a template for its request, and is read as such."""
    attributes, comments = world.catalogues["seen"].attributes, world.comments
    templates = template_sentences(attributes)
    return comments.assign(
        wanted=[": ".join(pair) for pair in np.array(attributes.requests)[comments["request"]]],
        exact=[
            text in templates[request]
            for text, request in zip(comments["sentence"], comments["request"], strict=True)
        ],
        understood=world.reader(comments["sentence"]).argmax(1).cpu().numpy() == comments["request"],
    )


def _check_size(n_unseen: int, k: int) -> None:
    if n_unseen < MAX_TURNS * k:
        raise InputError(
            f"k = {k}: a session may show {MAX_TURNS * k} different items, "
            f"but the unseen catalogue has {n_unseen}. Use more items (n_items), or lower k"
        )


def _language(attributes: Attributes, settings: ShoeSettings) -> tuple[Reader, pd.DataFrame]:
    """The simulator belongs to the environment, so it follows `data_seed`: every run meets the same users."""
    templates = template_sentences(attributes)
    words = Vocabulary.of(sentence for sentences in templates for sentence in sentences)
    sentences = labelled_sentences(
        attributes, templates, settings.n_sentences, settings.data_rng("sentences")
    )
    device, epochs = settings.torch_device, settings.epochs

    simulator = build(lambda: Simulator(attributes, len(words)), settings.data_seed, device)
    cached_fit(fit_simulator, simulator, sentences, words, epochs, settings.data_seed)
    encoder = build(lambda: Encoder(len(words), 64, len(templates)), settings.seed, device)
    cached_fit(fit_reader, encoder, sentences, words, epochs, settings.seed)
    return Reader(encoder, words), cached(
        sample_comments, simulator, attributes, words, 16, settings.data_seed
    )


def _origin(whole: Catalogue, catalogues: dict[str, Catalogue], settings: ShoeSettings) -> Origin:
    held_out = "validation" if settings.split == "validation" else "unseen"
    sizes = f"{len(catalogues['seen']):,} training and {len(catalogues['unseen']):,} {held_out} images"
    sizes += ", split by product" * (settings.split == "test_by_product")
    if settings.items_csv:
        used = f"attributes {', '.join(whole.attributes.names)}; ResNet-50 weights {WEIGHTS}"
        return Origin("own", f"your catalogue ({used}), {sizes}", fingerprint(whole))
    if not settings.data_dir:
        return Origin("demo", f"demo data (drawn shoes, untrained ResNet-50), {sizes}", fingerprint(whole))
    copy = f"this copy is saved at JPEG quality {jpeg_quality(whole.images[0])}"
    if len(whole) < (official := ZAPPOS_LABELS.rows[0]):
        copy += f", and has {len(whole):,} of the {official:,} images"
    return Origin(
        "zappos", f"UT-Zappos50K ({copy}; ResNet-50 weights {WEIGHTS}), {sizes}", fingerprint(whole)
    )
