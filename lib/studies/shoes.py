"""What chapters 2 and 3 share: catalogues, perception, language and the supervised start."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import model_validator
from torch import Tensor

from lib.dialog.catalogue import Attributes, Catalogue, fifths_by_product, read_catalogue, split_by_image
from lib.dialog.drawings import draw_catalogue
from lib.dialog.environment import MAX_TURNS, Sessions, Task
from lib.dialog.language import (
    Comments,
    Reader,
    Simulator,
    fit_reader,
    fit_simulator,
    labelled_sentences,
    sample_comments,
    template_sentences,
)
from lib.dialog.perception import AttrNet, fit_attrnet, perceive, principal_axes, standardise
from lib.dialog.rcr import Networks, fit_start
from lib.dialog.resnet import MAP_SHAPE, N_FEATURES, WEIGHTS, channel_axes, image_features
from lib.dialog.zappos import jpeg_quality, read_zappos
from lib.errors import InputError
from lib.nets import Encoder, Vocabulary, build
from lib.runs.cache import cached, cached_in_slices
from lib.runs.fingerprint import fingerprint
from lib.runs.weights import cached_fit
from lib.sources import ZAPPOS_LABELS
from lib.studies.settings import Common, Existing, Origin, by_profile, parameter

DEMO_ITEMS = 2000
N_WORDINGS = 16  # comments that the simulator writes for each difference
SLICE = 1024  # images in a cache entry
AXES_FROM = 128  # images that fix the axes of the ResNet's maps

ShoeSplit = Literal["test", "test_by_product", "validation"]


class ShoeSettings(Common):
    data_fields = ("data_dir", "items_csv", "images_dir")
    uses_torch = True

    split: ShoeSplit = parameter(
        "test", "The items to score on: unseen images, unseen products, or a validation set for tuning"
    )
    items_csv: Existing = parameter(
        None, "A table of your own items and their attributes, in place of the shoes"
    )
    images_dir: Existing = parameter(None, "The folder of its images; without it, the folder of items_csv")
    n_items: int = by_profile(
        400, 12_000, 50_025, "Images used, a fifth of them unseen", ge=400, le=1_000_000
    )
    n_components: int = parameter(
        64, "Principal components of the ResNet's features that the networks see", ge=1, le=N_FEATURES
    )
    n_sentences: int = by_profile(
        8000,
        20_000,
        20_000,
        "Template sentences that the simulator and the text encoder learn from",
        ge=100,
        le=1_000_000,
    )
    epochs: int = by_profile(
        3, 6, 10, "Passes over the data for AttrNet, the simulator and the text encoder", ge=1, le=1000
    )
    start_sessions: int = parameter(
        0, "Sessions of supervised training before RL; 0 for random weights", ge=0, le=100_000_000
    )
    eval_sessions: int = by_profile(
        100, 2000, 2000, "Held-out sessions, the same for every method", ge=10, le=20_000
    )
    k: int = parameter(1, "Items shown in a turn", ge=1, le=100)
    lambda_att: float = parameter(
        0.5, "The weight of wrong attributes in the reward, beside the distance between images", ge=0
    )
    discriminator_rate: float = parameter(8e-4, "The discriminator's step size, η2", gt=0, le=1)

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
class ImageSplit:
    """A catalogue's seen and unseen items, and their cached image features, which every split shares."""

    whole: Catalogue
    rows: dict[str, np.ndarray]  # of the "seen" and the "unseen" items
    sides: tuple[np.ndarray, np.ndarray]  # the split by image, which orders the cache's slices
    always_seen: np.ndarray
    pretrained: bool
    device: str

    @classmethod
    def of(
        cls,
        whole: Catalogue,
        n_items: int,
        split: ShoeSplit,
        rng: Callable[[str], np.random.Generator],
        pretrained: bool,
        device: str,
    ) -> Self:
        """Validation takes one fifth of the products, and the test by product another."""
        train, test = split_by_image(len(whole), n_items, rng("split"))
        fifth, both = fifths_by_product(whole.products, rng("products")), np.concatenate([train, test])
        seen, unseen = {
            "test": (train, test),
            "test_by_product": (both[fifth[both] != 1], both[fifth[both] == 1]),
            "validation": (train[fifth[train] != 0], train[fifth[train] == 0]),
        }[split]
        always_seen = train[fifth[train] > 1]
        if len(always_seen) < 20:
            raise InputError(f"{len(set(whole.products))} products are too few to split; 50 will do")
        return cls(whole, {"seen": seen, "unseen": unseen}, (train, test), always_seen, pretrained, device)

    def features(self, name: str, pooled: bool) -> np.ndarray:
        """Rows of `image_features`; with `pooled`, only the paper's part of them."""
        how = self.pretrained, self.device
        axes = cached(channel_axes, self.whole[self.always_seen[:AXES_FROM]].images, *how)
        rows, place = self.rows[name], np.full(len(self.whole), -1)
        place[rows] = np.arange(len(rows))
        features = np.empty((len(rows), N_FEATURES + (0 if pooled else np.prod(MAP_SHAPE))), np.float16)
        for side in self.sides:
            if (place[side] >= 0).any():
                slices = cached_in_slices(image_features, self.whole[side].images, SLICE, axes, *how)
                for number, part in enumerate(slices):
                    to = place[side[number * SLICE : (number + 1) * SLICE]]
                    features[to[to >= 0]] = part[to >= 0, : features.shape[1]]
        return features


@dataclass(frozen=True)
class World:
    """All that is ready before a recommender is trained."""

    origin: Origin
    catalogues: dict[str, Catalogue]  # "seen" and "unseen"
    tasks: dict[str, Task]
    reader: Reader
    comments: pd.DataFrame  # the simulator's samples
    images: ImageSplit


def prepare(settings: ShoeSettings) -> World:
    real = settings.read_data()
    whole = real or draw_catalogue(DEMO_ITEMS, settings.data_rng("drawings"))
    attributes, device, seed = whole.attributes, settings.torch_device, settings.seed
    images = ImageSplit.of(whole, settings.n_items, settings.split, settings.data_rng, bool(real), device)
    catalogues = {name: whole[rows] for name, rows in images.rows.items()}
    _check_size(len(catalogues["unseen"]), settings.k)

    pooled = [images.features(name, pooled=True) for name in catalogues]
    scaled = dict(zip(catalogues, standardise(pooled, device), strict=True))
    attrnet = build(lambda: AttrNet(attributes), seed, device)
    cached_fit(fit_attrnet, attrnet, scaled["seen"], catalogues["seen"].labels, settings.epochs, seed)
    axes = cached(_principal_axes, scaled["seen"], settings.n_components, settings.threads)
    reader, sampled = _language(attributes, settings)
    comments, tasks = Comments.of(sampled), {}
    for name, catalogue in catalogues.items():
        perception = perceive(attrnet, scaled[name], axes, attributes)
        tasks[name] = Task(perception, catalogue.labels, comments, settings.k, settings.lambda_att)
    return World(_origin(whole, catalogues, settings), catalogues, tasks, reader, sampled, images)


def start(world: World, settings: ShoeSettings) -> Networks:
    """A fresh recommender after its supervised sessions, if any, with an untrained discriminator."""
    task = world.tasks["seen"]
    nets = build(lambda: Networks(task.perception), settings.seed, settings.torch_device)
    cached_fit(fit_start, nets, task, world.reader, settings.start_sessions, settings.seed)
    return nets


def sampled_comments(world: World) -> pd.DataFrame:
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


def joined_curves(curves: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """With a column `method`. A method that learns nothing has an empty curve."""
    learned = [curve.assign(method=method) for method, curve in curves.items() if len(curve)]
    return pd.concat(learned, ignore_index=True) if learned else pd.DataFrame()


def _check_size(n_unseen: int, k: int) -> None:
    if n_unseen < MAX_TURNS * k:
        raise InputError(
            f"k = {k}: a session may show {MAX_TURNS * k} different items, "
            f"but the unseen catalogue has {n_unseen}. Use more items (n_items), or lower k"
        )


def _principal_axes(features: Tensor, n_axes: int, threads: int) -> np.ndarray:
    """`threads` is for the cache's key, as rounding depends on it."""
    return principal_axes(features, n_axes)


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
    comments = cached(sample_comments, simulator, attributes, words, N_WORDINGS, settings.data_seed)
    return Reader(encoder, words), comments


def _origin(whole: Catalogue, catalogues: dict[str, Catalogue], settings: ShoeSettings) -> Origin:
    held_out = "validation" if settings.split == "validation" else "unseen"
    sizes = f"{len(catalogues['seen']):,} training and {len(catalogues['unseen']):,} {held_out} images"
    if settings.split == "test_by_product":
        sizes += ", split by product"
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
