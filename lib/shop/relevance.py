"""How well a table of rules foresees visitors' next clicks, and the usual tables that it must match."""

from collections.abc import Callable

import numpy as np

from lib.shop.clickstream import Clickstream, largest, only_columns, row_numbers, together

SHRINKAGE = 20  # of item-kNN's cosine, so that two products with one visit in common are not twins


def most_popular(clicks: Clickstream, size: int, showable: np.ndarray) -> np.ndarray:
    top = np.argsort(-clicks.count(), kind="stable")
    top, pages = top[showable[top]][: size + 1], np.arange(clicks.n_products)[:, None]
    slates = top[np.argsort(top == pages, axis=1, kind="stable")]  # a page's own product goes last
    return np.hstack([slates, pages.repeat(size, 1)])[:, :size]


def item_knn(clicks: Clickstream, size: int, showable: np.ndarray) -> np.ndarray:
    """The nearest products, by the cosine of the sets of visits that viewed them."""
    baskets, slates = clicks.baskets(clicks.visit), []
    visits = baskets.sum(0)
    for pages, block in together(baskets):
        block.data /= np.sqrt(visits[pages][row_numbers(block)] * visits[block.indices] + SHRINKAGE)
        slates.append(largest(only_columns(block, showable), size, pages.start)[0])
    return np.vstack(slates)


def next_click_counts(
    clicks: Clickstream, size: int, showable: np.ndarray, widest: bool = False
) -> np.ndarray:
    """Ties go to the more viewed product, or with `widest` to the less viewed, which covers more."""
    pairs, views = clicks.pairs(), clicks.count()
    pairs.data += (1 if widest else -1) / (views[pairs.indices] + 1)
    return largest(only_columns(pairs, showable), size)[0]


# Like our rules, they show nothing that is out of stock or excluded.
BASELINES: dict[str, Callable[[Clickstream, int, np.ndarray], np.ndarray]] = {
    "most popular": most_popular,
    "item-kNN": item_knn,
    "next-click counts": next_click_counts,
}


def reciprocal_ranks(slates: np.ndarray, clicks: Clickstream) -> np.ndarray:
    """For each next click, 1 / its place on the page's slate; 0 for a miss."""
    page, product, _ = clicks.next_clicks()
    found = slates[page] == product[:, None]
    return found.any(1) / (found.argmax(1) + 1)


def mean_and_error(scores: np.ndarray, clicks: Clickstream) -> tuple[float, float]:
    """Of a score for each next click. One visit's clicks are alike, so the error counts visits."""
    residuals = np.bincount(clicks.next_clicks()[2], scores - scores.mean())
    return float(scores.mean()), float(np.linalg.norm(residuals) / len(scores))


def hit_rate(slates: np.ndarray, clicks: Clickstream) -> tuple[float, float]:
    return mean_and_error(reciprocal_ranks(slates, clicks) > 0, clicks)


def coverage(slates: np.ndarray) -> int:
    """How many products are recommended somewhere."""
    return len(np.unique(slates[slates != np.arange(len(slates))[:, None]]))
