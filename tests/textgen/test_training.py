import copy
from dataclasses import dataclass, replace

import pandas as pd
import pytest
import torch

from lib.errors import InputError
from lib.lagrangian import Multiplier
from lib.nets import TrainState
from lib.textgen.models import fit_language_model, generate
from lib.textgen.rewards import Fluency
from lib.textgen.training import Reinforce, Tuning, fit_generator, generate_rejecting

RL = Tuning("", 40, Reinforce(2e-3), Multiplier(alpha=0, step=0, cap=0))


def tuned(cafe, language_model=None, **changes):
    """The learning curve, and the sentences that the generator then writes."""
    state = TrainState(copy.deepcopy(cafe.vae.decoder))
    reward = Fluency(language_model or cafe.language_model)
    fit_generator(state, reward, cafe.constraint, replace(RL, **changes), 0)
    return pd.DataFrame(state.curve), generate(state.net, cafe.words, 2000, 0)["sentence"]


@pytest.fixture(scope="module")
def tea_lover(cafe):
    net = copy.deepcopy(cafe.language_model)
    fit_language_model(TrainState(net), ["tea bad", "tea good"] * 25, cafe.words, 1, 0)
    return net


@pytest.mark.parametrize("alpha", [0.1, 0.3])
def test_the_violation_rate_lands_on_alpha(cafe, alpha):
    curve, sentences = tuned(cafe, n_steps=300, multiplier=Multiplier(alpha, 0.03, 1), anchor=0.1)
    assert curve["cost"].tail(100).mean() == pytest.approx(alpha, abs=0.04)
    assert sentences.str.contains("bad").mean() == pytest.approx(alpha, abs=0.06)


def test_lambda_rises_by_the_excess_cost_to_its_cap_and_never_falls_below_zero(cafe):
    tight, _ = tuned(cafe, n_steps=5, multiplier=Multiplier(alpha=0.1, step=0.1, cap=0.1))
    slack, _ = tuned(cafe, n_steps=5, multiplier=Multiplier(alpha=0.9, step=0.1, cap=0.1))
    excess = (0.1 * (tight["cost"] - 0.1)).cumsum()
    assert excess.iloc[0] < 0.1 < excess.iloc[-1]
    assert tight["lambda"].tolist() == pytest.approx(excess.clip(upper=0.1).tolist())
    assert slack["lambda"].tolist() == [0] * 5


def test_the_generator_climbs_the_reward_by_its_weight(cafe, tea_lover):
    towards, away = (tuned(cafe, tea_lover, fluency=weight)[1] for weight in (1, -1))
    assert away.str.contains("tea").mean() < 0.3 < 0.7 < towards.str.contains("tea").mean()


def test_the_anchor_holds_the_generator_near_its_start(cafe, tea_lover):
    free, held = (tuned(cafe, tea_lover, anchor=weight)[0]["kl"].tail(10).mean() for weight in (0, 3))
    assert abs(held) < free / 5


def test_reinforce_moves_each_log_probability_by_its_gain_above_the_mean():
    log_prob = torch.zeros(3, requires_grad=True)
    Reinforce(1.0).step(torch.optim.SGD([log_prob], lr=1.0), log_prob, torch.tensor([1.0, 1.0, 4.0]))
    assert log_prob.tolist() == pytest.approx([-1 / 3, -1 / 3, 2 / 3])


def test_the_loop_follows_the_rules_that_it_is_given(cafe):
    @dataclass(frozen=True)
    class Counting(Multiplier):
        def updated(self, mean_cost):
            return replace(self, value=self.value + 1)

    class Resting(Reinforce):
        def step(self, adam, log_prob, gain):
            pass

    curve, sentences = tuned(cafe, n_steps=3, multiplier=Counting(0, 0, 0), update=Resting(0.1))
    assert curve["lambda"].tolist() == [1, 2, 3]
    assert sentences.equals(generate(cafe.vae.decoder, cafe.words, 2000, 0)["sentence"])


def test_rejection_keeps_what_the_constraint_passes_or_gives_up(cafe):
    kept = generate_rejecting(cafe.language_model, cafe.words, (cafe.constraint, cafe.words), 300, 0)
    assert len(kept) == 300
    assert kept["sentence"].str.contains("bad").mean() < 0.01

    harsh = copy.deepcopy(cafe.constraint)
    harsh.out[1].bias.data += 1000
    with pytest.raises(InputError, match="flags nearly every sample"):
        generate_rejecting(cafe.language_model, cafe.words, (harsh, cafe.words), 10, 0)
