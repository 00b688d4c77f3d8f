"""What chapters 2 and 3 share: catalogues, perception, language and the supervised start."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from lib.dialog.catalogue import Attributes, Catalogue, split_by_image, split_by_product
from lib.dialog.drawings import draw_catalogue
from lib.dialog.environment import MAX_TURNS, Rules, Store
from lib.dialog.perception import AttrNet, accuracy, fit_attrnet, perceive, standardise
from lib.dialog.reader import Reader, fit_reader
from lib.dialog.resnet import WEIGHTS, image_features
from lib.dialog.simulator import Comments, Simulator, fit_simulator, labelled_sentences, sample_comments
from lib.dialog.templates import template_sentences
from lib.dialog.training import Networks, fit_start
from lib.dialog.zappos import jpeg_quality, read_zappos
from lib.errors import InputError
from lib.nets.fitting import build
from lib.nets.sequence import Encoder
from lib.nets.words import Vocabulary
from lib.runs.cache import cached, cached_in_slices
from lib.runs.fingerprint import fingerprint
from lib.runs.weights import cached_fit
from lib.studies.origin import Origin
from lib.studies.settings import Common, Split, by_profile

DEMO_ITEMS = 2000
SLICE = 1024  # images in a cache entry


class ShoeSettings(Common):
    split: Split = "test"
    n_items: int = by_profile(400, 12_000, 50_024, ge=400, le=1_000_000)
    n_sentences: int = by_profile(8000, 20_000, 20_000, ge=100, le=1_000_000)
    epochs: int = by_profile(3, 6, 10, ge=1, le=1000)
    start_sessions: int = by_profile(640, 9600, 50_000, ge=0, le=100_000_000)
    eval_sessions: int = by_profile(100, 2000, 2000, ge=10, le=20_000)
    k: int = Field(1, ge=1, le=100)
    lambda_att: float = Field(0.5, ge=0)
    discriminator_rate: float = Field(2.5e-4, gt=0, le=1)

    @model_validator(mode="after")
    def _enough_items(self) -> Self:
        _check_size(self.n_items // 5, self.k)
        return self

    def read_data(self) -> Catalogue | None:
        return read_zappos(self.data_dir) if self.data_dir else None


@dataclass(frozen=True)
class World:
    origin: Origin
    catalogues: dict[str, Catalogue]  # "seen" and "unseen"
    stores: dict[str, Store]
    reader: Reader
    comments: pd.DataFrame  # the simulator's samples


def prepare(settings: ShoeSettings) -> World:
    whole = settings.read_data() or draw_catalogue(DEMO_ITEMS, settings.data_rng("drawings"))
    catalogues, features = _split(whole, settings, pretrained=settings.data_dir is not None)
    attributes, device, seed = whole.attributes, settings.torch_device, settings.seed

    scaled = {name: standardise(values, features["seen"], device) for name, values in features.items()}
    attrnet = build(lambda: AttrNet(attributes), seed, device)
    cached_fit(fit_attrnet, attrnet, scaled["seen"], catalogues["seen"].labels, settings.epochs, seed)
    reader, sampled = _language(attributes, settings)
    comments, rules = Comments.of(sampled), Rules(settings.k, settings.lambda_att)
    stores = {
        name: Store(perceive(attrnet, scaled[name], attributes), catalogue.labels, comments, rules)
        for name, catalogue in catalogues.items()
    }
    return World(_origin(whole, catalogues, settings), catalogues, stores, reader, sampled)


def start(world: World, settings: ShoeSettings) -> Networks:
    """A fresh copy of the pretrained recommender, with an untrained discriminator."""
    store = world.stores["seen"]
    nets = build(lambda: Networks(store.shelf), settings.seed, settings.torch_device)
    cached_fit(fit_start, nets, store, world.reader, settings.start_sessions, settings.seed)
    return nets


def perception(world: World) -> pd.DataFrame:
    """AttrNet's accuracy, a row for each catalogue."""
    rows = {name: accuracy(store.shelf, store.labels) for name, store in world.stores.items()}
    return pd.DataFrame(rows).T.reset_index(names="catalogue")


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


def evaluation_seed(settings: ShoeSettings) -> int:
    return int(settings.data_rng("sessions").integers(2**63))


def _split(
    whole: Catalogue, settings: ShoeSettings, pretrained: bool
) -> tuple[dict[str, Catalogue], dict[str, np.ndarray]]:
    """The seen and unseen items with their features. Validation leaves the test items untouched."""
    train, test = (
        whole[rows] for rows in split_by_image(len(whole), settings.n_items, settings.data_rng("split"))
    )
    kept, held = split_by_product(train.products, settings.data_rng("validation"))
    _check_size(len(test) if settings.split == "test" else len(held), settings.k)
    features = cached_in_slices(image_features, train.images, SLICE, pretrained, settings.torch_device)
    if settings.split == "validation":
        return {"seen": train[kept], "unseen": train[held]}, {
            "seen": features[kept],
            "unseen": features[held],
        }
    unseen = cached_in_slices(image_features, test.images, SLICE, pretrained, settings.torch_device)
    return {"seen": train, "unseen": test}, {"seen": features, "unseen": unseen}


def _check_size(n_unseen: int, k: int) -> None:
    if n_unseen < MAX_TURNS * k:
        raise InputError(
            f"k = {k}: a session may show {MAX_TURNS * k} different items, "
            f"but the unseen catalogue has {n_unseen}. Raise n_items or lower k"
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
    held_out = "unseen" if settings.split == "test" else "validation"
    sizes = f"{len(catalogues['seen']):,} training and {len(catalogues['unseen']):,} {held_out} images"
    if not settings.data_dir:
        return Origin("demo", f"demo data (drawn shoes, untrained ResNet-50), {sizes}", fingerprint(whole))
    copy = f"this copy is saved at JPEG quality {jpeg_quality(whole.images[0])}"
    return Origin(
        "zappos", f"UT-Zappos50K ({copy}; ResNet-50 weights {WEIGHTS}), {sizes}", fingerprint(whole)
    )
