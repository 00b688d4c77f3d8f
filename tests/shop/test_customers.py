from dataclasses import replace

import numpy as np
import pytest

from lib.shop.customers import Customers, Traffic
from lib.shop.rules import Slot
from lib.shop.simulation import invent_customers


def test_a_page_has_the_probabilities_of_section_6_1():
    customers = Customers(np.ones(1), np.log([[4.0, 9.0]]), np.log([2.0]), kappa_r=1.0, kappa_n=0.5)
    model = customers.model()
    alpha = 4 + 9 + (2 + 3) + 2  # buy, follow, menu, leave
    assert model.r[0].tolist() == pytest.approx([4 / (alpha - 9), 4 / alpha])
    assert model.later(np.eye(2))[0, 1].tolist() == pytest.approx([2 / alpha, (3 + 9) / alpha])
    assert model.p0.tolist() == pytest.approx([2 / 5, 3 / 5])


def shop(seed, n_products=5):
    rng = np.random.default_rng(seed)
    return replace(
        invent_customers(rng, 3, n_products), kappa_r=0.6, margins=rng.uniform(-0.2, 2, n_products)
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_structured_model_equals_the_general_one(seed):
    customers, rng = shop(seed), np.random.default_rng(seed)
    slates = np.array([rng.permutation(5)[:2] for _ in range(5)])
    model, actions, traffic = customers.model(slate=2), slates @ [5, 1], Traffic(customers, slates)
    assert traffic.value == pytest.approx(model.evaluate(actions))
    assert traffic.views.ravel() == pytest.approx(model.occupancy(actions).sum(1))


@pytest.mark.parametrize("seed", range(5))
def test_swap_gains_equal_new_solves(seed):
    slates = np.array([np.random.default_rng([seed, page]).permutation(5)[:3] for page in range(5)])
    slot, policy = Slot(shop(seed), slates[:, :2]), slates[:, 2]
    gains = slot.swap_gains(policy)
    for page, product in np.argwhere(slot.allowed):
        swapped = np.where(np.arange(5) == page, product, policy)
        assert gains[page, product] == pytest.approx(
            slot.evaluate(swapped) - slot.evaluate(policy), abs=1e-12
        )


def test_no_contrast_gives_all_segments_one_taste():
    alike = shop(0).with_contrast(0)
    tastes = alike.start() / alike.shares[:, None]
    assert tastes == pytest.approx(tastes[[0, 0, 0]])
    assert alike.weights[2].sum(1) == pytest.approx(shop(0).weights[2].sum(1))


def test_the_clicks_on_a_page_with_two_slots_and_margins():
    customers = Customers(np.ones(1), np.log([[1.0, 4, 16]]), np.log([3.0]), 0.5, 1.0, np.array([10, 1, 1]))
    clicks = customers.clicks(np.array([[1, 2], [1, 0], [2, 2]]))
    alpha = 1 + (2 + 4) + (1 + 4 + 16) + 3  # of the first page
    assert np.dstack(clicks)[0, 0] * alpha == pytest.approx([1, 2, 4, 21, 3])
    assert np.dstack(clicks).sum(2) == pytest.approx(1)
    assert customers.rewards(clicks)[0, 0] == pytest.approx(10 / alpha)


def test_the_click_rate_is_the_share_of_views_that_lead_to_a_recommended_page():
    customers, policy = shop(0), np.array([1, 2, 2, 0, 3])
    model = customers.model()
    u, to_pages = model.occupancy(policy).ravel(), np.arange(3 * 6) % 6 < 5  # each sixth hub is a menu
    assert Traffic(customers, policy).click_rate == pytest.approx(u @ model.moves @ to_pages / u.sum())


def test_a_recommendations_worth_is_about_what_its_removal_would_lose():
    customers, pages = replace(shop(0), kappa_r=1.0), np.arange(5)
    policy = (pages + 1) % 5
    traffic = Traffic(customers, policy)
    lost = [traffic.value - Traffic(customers, np.where(pages == page, page, policy)).value for page in pages]
    assert traffic.worth()[:, 0] == pytest.approx(lost, rel=0.3, abs=1e-4)
