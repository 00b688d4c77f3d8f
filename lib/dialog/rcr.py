"""Reward Constrained Recommendation: Algorithm 1, and the pretraining of the two networks that it takes."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn

from lib.dialog.discriminator import Dialogues, Discriminator, OnlineLearner, Pairs
from lib.dialog.environment import Sessions, ShoppingEnv, Task, Turns, play, play_sessions, session_scores
from lib.dialog.language import Reader
from lib.dialog.muon import muon
from lib.dialog.perception import Perception
from lib.dialog.recommender import Choice, Policy, Recommender
from lib.dialog.updates import Decisions, PolicyUpdate, supervised_steps
from lib.lagrangian import Multiplier
from lib.nets import TrainState, anneal, device_of, seeded, training

BATCH = 256  # sessions between updates, in pretraining
STEPS = 16  # of the discriminator after each of those batches
START_RATE = 5e-3
CHECKS = 25  # points on the discriminator's learning curve
OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {"adam": TrainState.adam, "muon": muon}


class Networks(nn.Module):
    def __init__(self, perception: Perception) -> None:
        super().__init__()
        self.policy = Policy(perception)
        self.discriminator = Discriminator(perception)

    def agent(self, task: Task, reader: Reader, choice: Choice) -> Recommender:
        return Recommender(self.policy, self.discriminator, task.perception, reader, choice, task.k)


@dataclass(frozen=True)
class Batch:
    """Sessions that `agent` has just played."""

    turns: Turns
    agent: Recommender
    task: Task
    size: int  # its sessions
    done: int  # those of the run so far, with these
    own_draws: bool = False  # see `Decisions.as_drawn`

    @cached_property
    def decisions(self) -> Decisions:
        """As the policy learns from them."""
        shown = Decisions.of(self.turns, self.agent)
        return shown.as_drawn(self.agent.steps, self.task) if self.own_draws else shown

    @cached_property
    def dialogues(self) -> Dialogues:
        """As the discriminator learns from them."""
        return Dialogues(self.turns, self.agent.reader)

    def scores(self) -> dict[str, float]:
        return {"sessions": self.done, **session_scores(self.turns).mean().to_dict()}


@dataclass(frozen=True)
class Constraint:
    """J_C ≤ α (equation 3), and how it is learnt."""

    multiplier: Multiplier  # the rule for λ; its step, η3, is taken once for each session
    rate: float  # η2, the discriminator's
    steps: int  # that it takes after each batch
    sets: str  # a name in `SETS`
    per_session: bool  # J_C is the mean of each session's mean cost, not the mean over all turns


class LearnedCost(OnlineLearner):
    """The discriminator, as the constraint of Algorithm 1."""

    def __init__(self, state: TrainState[Networks], task: Task, constraint: Constraint, seed: int) -> None:
        super().__init__(state, task, constraint.sets, constraint.rate, constraint.steps, seed)
        self.per_session = constraint.per_session

    def costs(self, batch: Batch) -> tuple[Tensor, float]:
        """Each decision's c_t, and the estimate of J_C."""
        pairs = Pairs(batch.dialogues.recommendations().asked, batch.decisions.item)
        cost = pairs.costs(self.net, self.task.perception)
        weights = batch.decisions.share_of_session() if self.per_session else torch.ones_like(cost)
        return weights * cost, float(cost @ weights / weights.sum())


def algorithm_1(
    state: TrainState[Networks],
    batches: Iterable[Batch],
    update_policy: Callable[[Batch, Tensor], None],
    discriminator: LearnedCost | None,
) -> None:
    """Reward Constrained Recommendation; with no discriminator, plain RL."""
    for batch in batches:  # sessions of a_t ~ π_θ, with their rewards r_t
        reward, log = batch.decisions.reward, batch.scores()
        if discriminator:
            cost, J_C = discriminator.costs(batch)  # c_t = C_φ(s_t, a_t)
            reward = state.multiplier.penalised(reward, cost)  # r_t - λ c_t (6)
        update_policy(batch, reward)  # θ by (8)
        if discriminator:
            loss = discriminator.learn(batch.dialogues)  # φ by (4), not (9)
            state.multiplier = state.multiplier.updated(J_C, batch.size)  # (10)
            log |= {"cost": J_C, "loss": loss, "lambda": state.multiplier.value}
        state.curve.append(log)


@dataclass(frozen=True)
class Training:
    """The inputs of Algorithm 1."""

    n_sessions: int
    batch_size: int  # sessions between updates
    rate: float  # η1
    update: PolicyUpdate
    choice: Choice
    constraint: Constraint | None = None
    own_draws: bool = False  # the policy is credited with what it drew, and not with what was shown
    optimiser: str = "adam"  # the policy's; a name in `OPTIMISERS`
    full_speed: float = math.inf  # sessions, after which the policy's steps shrink as 1 / √t


def fit_policy(state: TrainState[Networks], task: Task, reader: Reader, how: Training, seed: int) -> None:
    """Sets up Algorithm 1 and runs it."""
    nets, discriminator = state.net, None
    optimiser = OPTIMISERS[how.optimiser](state, nets.policy, how.rate)
    if how.constraint:
        discriminator = LearnedCost(state, task, how.constraint, seed)
        state.multiplier = how.constraint.multiplier

    def update_policy(batch: Batch, reward: Tensor) -> None:
        rate = how.rate * min(1, how.full_speed / batch.done) ** 0.5
        anneal(optimiser, rate, (batch.done - batch.size) / how.n_sessions)
        decisions = replace(batch.decisions, reward=reward)
        how.update(nets.policy, optimiser, decisions, batch.done / how.n_sessions)

    agent, label = nets.agent(task, reader, how.choice), "RCR" if how.constraint else "RL"
    batches = play_batches(state, task, agent, how.n_sessions, label, how.batch_size, staged=True)
    credited = (replace(batch, own_draws=how.own_draws) for batch in batches)
    with seeded(seed + 1, device_of(nets)), training(nets):
        algorithm_1(state, credited, update_policy, discriminator)


def fit_start(state: TrainState[Networks], task: Task, reader: Reader, n_sessions: int, seed: int) -> None:
    """Algorithm 1's pretrained recommender, which learns from its own dialogues with supervision."""
    nets = state.net
    agent, optimiser = nets.agent(task, reader, Choice()), state.adam(nets.policy, START_RATE)
    labels = torch.as_tensor(task.labels, device=device_of(nets))
    with seeded(seed, device_of(nets)), training(nets):
        for batch in play_batches(state, task, agent, n_sessions, "start"):
            supervised_steps(nets.policy, optimiser, batch.decisions, labels)
            anneal(optimiser, START_RATE, batch.done / n_sessions)
            state.curve.append(batch.scores())


def fit_discriminator(
    state: TrainState[Networks],
    task: Task,
    reader: Reader,
    sets: str,
    rate: float,
    n_sessions: int,
    probe: tuple[Turns, Perception],
    seed: int,
) -> None:
    """Beside a frozen policy. `probe` is held-out turns and their items; nothing learns or stops by it."""
    nets = state.net
    learner = OnlineLearner(state, task, sets, rate, STEPS, seed)
    turns, perception = probe
    held_out = Dialogues(turns, reader)
    pairs, violates = held_out.recommendations(), held_out.violates().cpu()

    def auc() -> float:
        return float(roc_auc_score(violates, pairs.costs(nets.discriminator, perception).cpu()))

    state.curve.append({"sessions": 0, "auc": auc()})
    agent = nets.agent(task, reader, Choice())
    with seeded(seed + 1, device_of(nets)), training(nets):
        for batch in play_batches(state, task, agent, n_sessions, f"discriminator ({sets})"):
            loss = learner.learn(batch.dialogues)
            if batch.done - state.curve[-1]["sessions"] >= n_sessions / CHECKS or batch.done == n_sessions:
                state.curve.append({"sessions": batch.done, "loss": loss, "auc": auc()})


def play_batches(
    state: TrainState,
    task: Task,
    agent: Recommender,
    n_sessions: int,
    label: str,
    size: int = BATCH,
    staged: bool = False,
) -> Iterator[Batch]:
    """From where `state` left off. A batch with no decision in it is left out."""
    env = ShoppingEnv(task, size)
    for number in state.steps(math.ceil(n_sessions / size), label, staged):
        done = number * size
        if n_sessions - done < size:
            env = ShoppingEnv(task, n_sessions - done)
        turns = play(env, agent, int(torch.randint(2**62, ())))
        if agent.steps:
            yield Batch(turns, agent, task, env.num_envs, done + env.num_envs)


def evaluate(nets: Networks, task: Task, reader: Reader, choice: Choice, sessions: Sessions) -> pd.DataFrame:
    return play_sessions(nets.agent(task, reader, choice), task, sessions)
