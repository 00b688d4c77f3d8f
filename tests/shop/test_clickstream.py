import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from lib.shop import clickstream
from lib.shop.clickstream import Clickstream, largest, together
from lib.shop.relevance import (
    SHRINKAGE,
    coverage,
    hit_rate,
    item_knn,
    most_popular,
    next_click_counts,
    reciprocal_ranks,
)


def stream(rows, n_products=5, long_gap=np.inf):
    """A row is a visitor, a product, a time and, for an order, True."""
    events = pd.DataFrame(
        [(*row, False)[:4] for row in rows], columns=["visitor", "product", "time", "order"]
    )
    return Clickstream.of(events, n_products, long_gap)


def random_rows(seed, n=600):
    rng = np.random.default_rng(seed)
    return list(zip(*rng.integers(0, [[90], [12], [40]], (3, n)), rng.random(n) < 0.1, strict=True))


def test_a_long_pause_starts_a_visit_and_a_reload_is_no_click():
    clicks = stream([(7, 0, 0), (7, 0, 5), (7, 1, 100), (7, 2, 201), (8, 3, 50), (8, 4, 60)], long_gap=100)
    assert clicks.product.tolist() == [0, 1, 3, 4, 2] and clicks.visit.tolist() == [0, 0, 1, 1, 2]
    assert [part.tolist() for part in clicks.next_clicks()] == [[0, 3], [1, 4], [0, 1]]
    assert clicks.ordered and not stream([(1, 0, 0), (1, 1, 0)]).ordered


def test_an_order_goes_to_the_nearest_view_of_its_product_and_is_no_click_itself():
    views = [(1, 0, 0), (1, 1, 1), (1, 0, 2), (1, 2, 3), (3, 4, 10)]
    clicks = stream([*views, (1, 0, 5000, True), (3, 3, 11, True)], long_gap=100)
    assert clicks.product.tolist() == [0, 1, 0, 2, 4] and clicks.n_visits == 2
    assert np.flatnonzero(clicks.bought).tolist() == [2] and np.flatnonzero(clicks.is_exit).tolist() == [4]


@pytest.mark.parametrize("seed", range(5))
def test_neither_the_order_of_rows_nor_visitors_names_matter_and_no_order_is_lost(seed):
    rows = random_rows(seed)
    clicks, other = stream(rows, 12), stream([(-visitor, *rest) for visitor, *rest in reversed(rows)], 12)
    for name in ("product", "bought", "visit", "visitor"):
        assert np.array_equal(getattr(clicks, name), getattr(other, name))
    viewed, ordered = ({row[:2] for row in rows if row[3] == kind} for kind in (False, True))
    assert len({*zip(clicks.visitor[clicks.bought], clicks.product[clicks.bought], strict=True)}) == len(
        viewed & ordered
    )


def test_the_parts_share_out_the_visits_by_time():
    clicks = stream([(visitor, step, 100 - visitor + step) for visitor in range(10) for step in (0, 1)])
    parts = clicks.part(0, 0.6), clicks.part(0.6, 0.8), clicks.part(0.8, 1)
    assert [part.n_visits for part in parts] == [6, 2, 2]
    assert np.array_equal(np.concatenate([part.visitor for part in parts]), clicks.visitor)


def test_equal_visits_with_no_times_are_spread_over_the_parts():
    clicks = stream([(visitor, visitor % 2 * 2 + step, 0) for visitor in range(200) for step in (0, 1)])
    assert set(clicks.part(0.8, 1).product) == {0, 1, 2, 3}


def test_blocks_make_up_the_whole_matrix_of_pairs(monkeypatch):
    monkeypatch.setattr(clickstream, "BLOCK", 300)
    clicks = stream(random_rows(0), 12)
    baskets = clicks.baskets(clicks.visit)
    weights, dense = np.arange(baskets.shape[0]), baskets.toarray()
    blocks = [block.toarray() for _, block in together(baskets, weights)]
    assert len(blocks) > 3
    assert np.vstack(blocks) == pytest.approx((dense.T * weights @ dense) * (1 - np.eye(12)))


def test_a_long_history_is_cut_into_baskets():
    clicks = stream([(1, product, product) for product in range(250)], 250)
    assert clicks.baskets(clicks.visitor).sum(1).tolist() == [100, 100, 50]


def test_the_largest_of_each_row():
    columns, values = largest(sparse.csr_array([[0, 2, 0.5, 2], [0, 0, 0, 1e-9]]), 3, first_page=7)
    assert columns.tolist() == [[1, 3, 2], [3, 8, 8]] and values[0].tolist() == [2, 2, 0.5]


def test_item_knn_is_the_shrunk_cosine_over_visits():
    clicks = stream(random_rows(1), 12)
    visits = [set(clicks.visit[clicks.product == product]) for product in range(12)]
    cosine = np.array([[len(a & b) / (len(a) * len(b) + SHRINKAGE) ** 0.5 for b in visits] for a in visits])
    np.fill_diagonal(cosine, 0)
    assert np.take_along_axis(cosine, item_knn(clicks, 3, np.ones(12, bool)), 1) == pytest.approx(
        -np.sort(-cosine)[:, :3]
    )


def test_scores_by_hand():
    clicks = stream([(1, 0, 0), (1, 1, 1), (1, 2, 2), (2, 0, 3), (2, 2, 4), (3, 2, 5)], 3)
    anything, some = np.ones(3, bool), np.array([False, True, False])
    for make in (most_popular, item_knn, next_click_counts):
        assert make(clicks, 2, some)[0].tolist() == [1, 0]
    assert most_popular(clicks, 1, anything).tolist() == [[2], [2], [0]]
    slates = next_click_counts(clicks, 2, anything)
    assert slates.tolist() == [[2, 1], [2, 1], [2, 2]] and coverage(slates) == 2
    assert reciprocal_ranks(slates, clicks).tolist() == [0.5, 1, 1]
    # The two visits' hits exceed the mean by 1 - 4/3 and by 1 - 2/3.
    assert hit_rate(slates[:, :1], clicks) == pytest.approx((2 / 3, 2**0.5 / 9))
