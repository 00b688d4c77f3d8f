"""A catalogue's split, and its ResNet features. All splits and sizes share the cached features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from lib.dialog.catalogue import Catalogue, fifths_by_product, split_by_image
from lib.dialog.resnet import MAP_SHAPE, N_FEATURES, channel_axes, image_features
from lib.errors import InputError
from lib.runs.cache import cached, cached_in_slices

SLICE = 1024  # images in a cache entry
AXES_FROM = 128  # images

ShoeSplit = Literal["test", "test_by_product", "validation"]


@dataclass(frozen=True)
class Pictures:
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
