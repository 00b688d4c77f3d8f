"""Chapter 3: RL, RL + Naive and RCR on shoes, beside their start, agents that need no RL, and your own."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from lib.dialog.baselines import evaluate_posterior, evaluate_random, evaluate_ranking
from lib.dialog.catalogue import Catalogue
from lib.dialog.discriminator import SETS
from lib.dialog.drawings import sketch
from lib.dialog.environment import Task, session_scores
from lib.dialog.fine_grained import FineGrainedNet, fine_grained_beliefs, fit_fine_grained
from lib.dialog.perception import accuracy
from lib.dialog.rcr import Constraint, Networks, Training, evaluate, fit_policy
from lib.dialog.recommender import Choice
from lib.dialog.updates import PPO, Equation6, PolicyUpdate
from lib.lagrangian import Multiplier
from lib.nets import build
from lib.report.plots import RECOMMENDERS
from lib.report.statistics import means
from lib.runs.cache import cached
from lib.runs.weights import cached_fit, cached_stages
from lib.studies.own_agent import factorys_options, play_own_agent
from lib.studies.plugins import Constrained
from lib.studies.settings import Results, Several, by_profile, depending_on, from_table, parameter
from lib.studies.shoes import ShoeSettings, World, joined_curves, prepare, sampled_comments, start

N_TURNS = 5  # of a session, in a transcript
FULL_SPEED = {"adam": np.inf, "muon": 500}  # Muon's steps keep their size, so a run would not settle


@dataclass(frozen=True)
class Outcome:
    """What a method gives."""

    turns: dict[str, pd.DataFrame]  # of its evaluation, by catalogue
    curve: pd.DataFrame = field(default_factory=pd.DataFrame)  # a row for each training batch
    beliefs: np.ndarray | None = None  # those of `best_beliefs`, if it used them
    stages: dict[int, pd.DataFrame] = field(default_factory=dict)  # unseen turns, by the sessions trained


LEARNERS: dict[str, Callable[["Settings"], PolicyUpdate]] = {
    "ppo": lambda settings: PPO(
        settings.discount, settings.advantage_decay, settings.exploration, settings.passes, settings.factored
    ),
    "reinforce": lambda settings: Equation6(settings.trust_radius, settings.baseline),
}


@dataclass(frozen=True)
class PolicyMethod:
    """The paper's recommender. Its methods differ in which parts they use."""

    rl: bool = True
    naive: bool = False  # it chooses among the items whose predicted labels match the most requests
    penalty: bool = False  # it climbs r - λC
    rejection: bool = False  # it chooses again when the discriminator objects
    catalogues: tuple[str, ...] = ("unseen",)  # that it is scored on

    def __call__(self, world: World, settings: "Settings") -> Outcome:
        choice = replace(self.choice(settings), greedy=settings.greedy)

        def played(nets: Networks, catalogue: str = "unseen") -> pd.DataFrame:
            task = _scored_on(world, settings, catalogue)
            return cached(evaluate, nets, task, world.reader, choice, settings.sessions)

        nets, curve, stages = start(world, settings), pd.DataFrame(), {}
        if self.rl:
            task, how = (
                replace(world.tasks["seen"], repeats=settings.repeats_in_training),
                self.training(settings),
            )
            curve, earlier = cached_stages(fit_policy, nets, task, world.reader, how, settings.seed)
            if settings.score_stages:
                stages = {steps * how.batch_size: played(then) for steps, then in earlier.items()}
                stages[how.n_sessions] = played(nets)
        return Outcome({name: played(nets, name) for name in self.catalogues}, curve, stages=stages)

    def choice(self, settings: "Settings") -> Choice:
        if self.rejection:
            return Choice(self.naive, settings.retries, settings.threshold)
        return Choice(self.naive)

    def training(self, settings: "Settings") -> Training:
        """Only what bears on this method, so that runs which differ in the rest share their training."""
        naive = self.naive and settings.match_in_training
        choice = self.choice(settings) if self.rejection and settings.reject_in_training else Choice(naive)
        # A discriminator that neither penalises nor rejects leaves the policy's training exactly as it is.
        bystander = "rcr_rejection" in settings.methods and choice == Choice()
        learns_cost = self.penalty or self.rejection or bystander
        return Training(
            n_sessions=settings.n_sessions,
            batch_size=settings.batch_sessions,
            rate=settings.policy_rate,
            update=LEARNERS[settings.learner](settings),
            choice=choice,
            constraint=self.constraint(settings) if learns_cost else None,
            own_draws=settings.credit == "drawn" and choice != Choice(),
            optimiser=settings.optimiser,
            full_speed=FULL_SPEED[settings.optimiser],
        )

    def constraint(self, settings: "Settings") -> Constraint:
        multiplier = Multiplier(alpha=0.0, step=0.0, cap=0.0)
        if self.penalty and settings.lambda_max:
            multiplier = settings.rule(settings.alpha, settings.multiplier_rate, settings.lambda_max)
        rate, steps = settings.discriminator_rate, settings.discriminator_steps
        return Constraint(multiplier, rate, steps, settings.sets, settings.cost_per_session)


def _random(world: World, settings: "Settings") -> Outcome:
    return Outcome({"unseen": cached(evaluate_random, _scored_on(world, settings), settings.sessions)})


def _ranking(world: World, settings: "Settings") -> Outcome:
    turns = cached(evaluate_ranking, _scored_on(world, settings), world.reader, settings.sessions)
    return Outcome({"unseen": turns})


def _best(world: World, settings: "Settings") -> Outcome:
    beliefs = best_beliefs(world, settings)
    return Outcome({"unseen": _posterior(beliefs, world, settings)}, beliefs=beliefs)


def _floor(world: World, settings: "Settings") -> Outcome:
    """The agent of `best`, given the true labels."""
    unseen = world.catalogues["unseen"]
    certain = np.eye(max(unseen.attributes.sizes) + 1, dtype=np.float32)[unseen.labels + 1]
    return Outcome({"unseen": _posterior(certain, world, settings)})


METHODS: dict[str, Callable[[World, "Settings"], Outcome]] = {
    "random": _random,
    "start": PolicyMethod(rl=False),
    "rl": PolicyMethod(),
    "rl_naive": PolicyMethod(naive=True),
    "rcr": PolicyMethod(penalty=True, rejection=True, catalogues=("unseen", "seen")),  # as in Table 1
    "rcr_penalty": PolicyMethod(penalty=True),
    "rcr_rejection": PolicyMethod(rejection=True),
    "ranking": _ranking,
    "best": _best,
    "floor": _floor,
}


class Settings(Constrained, ShoeSettings):
    methods: Several[str] = from_table(
        METHODS,
        ("random", "start", "rl", "rl_naive", "rcr", "ranking", "best", "floor"),
        "The recommenders to compare",
    )
    agent: str | None = parameter(None, "An agent of your own, as module:factory, which gets a row too")
    n_sessions: int = by_profile(
        1024, 6400, 100_000, "Sessions of RL, for each method", ge=64, le=100_000_000
    )
    alpha: float = parameter(0.5, "The mean cost that is allowed, α", ge=0, le=1)
    lambda_max: float = parameter(1.0, "The cap on the multiplier λ; 0 for no penalty", ge=0)
    learner: Literal["ppo", "reinforce"] = parameter(
        "ppo", "The policy's update: ours, or the paper's equation 6 as printed"
    )
    batch_sessions: int = depending_on(
        "learner", {"ppo": 64, "reinforce": 32}, "Sessions between updates", ge=1, le=4096
    )
    optimiser: Literal["muon", "adam"] = depending_on(
        "learner", {"ppo": "muon", "reinforce": "adam"}, "The policy's optimiser"
    )
    policy_rate: float = depending_on(
        "learner", {"ppo": 3e-3, "reinforce": 3e-4}, "The policy's step size, η1", gt=0, le=1
    )
    trust_radius: float = parameter(0.1, "For reinforce: how far an update may move the weights", gt=0)
    baseline: bool = parameter(False, "For reinforce: take the batch's mean reward from each reward")
    passes: int = parameter(2, "For ppo: passes over each batch", ge=1, le=100)
    factored: bool = parameter(True, "For ppo: give each attribute's value an advantage of its own")
    multiplier_rate: float = depending_on(
        "learner",
        {"ppo": 7e-4, "reinforce": 2e-4},
        "The multiplier's step size for each session, η3",
        gt=0,
        le=1,
    )
    discriminator_steps: int = depending_on(
        "learner", {"ppo": 16, "reinforce": 2}, "The discriminator's steps after each batch", ge=1, le=10_000
    )
    discount: float = parameter(0.65, "For ppo: the weight of each later reward", ge=0, lt=1)
    advantage_decay: float = parameter(
        0.4, "For ppo: the decay of generalised advantage estimates", ge=0, le=1
    )
    exploration: float = parameter(0.015, "For ppo: the entropy bonus, which falls to 0 in a run", ge=0)
    sets: str = from_table(
        SETS, "assumption1", "The discriminator's examples: from dialogues, or from labels"
    )
    cost_per_session: bool = parameter(False, "Average the cost within each session, then over sessions")
    retries: int = parameter(
        100, "How often a rejected shoe is replaced in a turn; 0 for no rejection", ge=0, le=1000
    )
    threshold: float = parameter(0.5, "A cost above this rejects a shoe", ge=0, le=1)
    reject_in_training: bool = parameter(False, "Reject shoes in training too, and not only in evaluation")
    match_in_training: bool = parameter(False, "For rl_naive: match requests in training too")
    credit: Literal["shown", "drawn"] = parameter(
        "shown", "Where training rejects or matches: the shoe whose reward and cost the policy learns from"
    )
    greedy: bool = parameter(False, "In evaluation, take the most probable values in place of a sample")
    repeats: bool = parameter(False, "In evaluation, a shoe may be shown again")
    repeats_in_training: bool = parameter(False, "In training, a shoe may be shown again")
    score_stages: bool = parameter(False, "Also score each method at six earlier points of its training")
    closer_epochs: int = by_profile(
        3, 4, 6, "Passes over the images for the network of the method best", ge=1, le=1000
    )
    n_dialogues: int = parameter(4, "Sessions to show and record, besides a failure", ge=0, le=10)

    @property
    def plugins(self) -> list[str]:
        return [*super().plugins, *filter(None, [self.agent])]

    def known_options(self) -> set[str] | None:
        rules, agents = super().known_options(), factorys_options(self.agent) if self.agent else set()
        return None if rules is None or agents is None else rules | agents


@dataclass(frozen=True, kw_only=True)
class ZapposResults(Results):
    """The extras: `dialogues`, `perception` and `language` (accuracies), `sessions`, and any `stages`."""

    world: World
    comments: pd.DataFrame  # the simulator's
    turns: pd.DataFrame  # a row for each method, catalogue and turn of evaluation
    scores: pd.DataFrame  # a row for each method, catalogue and session
    beliefs: np.ndarray | None  # those of `best_beliefs`, if a method used them

    def gain(self, over: str) -> pd.DataFrame:
        """Each method's NI and NV less those of `over`, session by session. Empty if `over` was not run."""
        unseen = self.scores.query("catalogue == 'unseen'")
        others, base = unseen[unseen["method"] != over], unseen[unseen["method"] == over]
        paired = others.merge(base, on="session", suffixes=("", "_0"))
        changes = {score: paired[score] - paired[f"{score}_0"] for score in ("ni", "nv")}
        return means(paired[["method"]].assign(**changes), by=["method"])


def run(settings: Settings) -> pd.DataFrame:
    return experiment(settings).table


def experiment(settings: Settings) -> ZapposResults:
    with settings.on_its_threads():
        settings.own_sources()  # a faulty plug-in is refused before any work
        world = prepare(settings)
        # A user's agent plays first, so that its faults show before hours of training.
        own = {}
        if name := settings.agent:
            task = _scored_on(world, settings)
            played_by_it, curve = play_own_agent(name, settings.options or {}, task, world, settings)
            own[name] = Outcome({"unseen": played_by_it}, curve)
        outcomes = {method: METHODS[method](world, settings) for method in settings.methods} | own
        comments = sampled_comments(world)

    played = [
        turns.assign(method=method, catalogue=name)
        for method, outcome in outcomes.items()
        for name, turns in outcome.turns.items()
    ]
    turns = pd.concat(played, ignore_index=True)
    scores = turns.groupby(["method", "catalogue"], sort=False).apply(session_scores).reset_index()
    by_method = scores.groupby(["method", "catalogue"], sort=False)
    beliefs = next((outcome.beliefs for outcome in outcomes.values() if outcome.beliefs is not None), None)
    return ZapposResults(
        origin=world.origin,
        table=means(scores.drop(columns="session"), by=["method", "catalogue"]),
        curves=joined_curves({method: outcome.curve for method, outcome in outcomes.items()}),
        extras={
            "dialogues": transcripts(turns, world.catalogues["unseen"], settings.n_dialogues),
            "perception": _accuracies(world, beliefs),
            "language": comments[["exact", "understood"]].mean().to_frame().T,
            "sessions": by_method[["ni", "nv"]].agg(list).reset_index(),  # a row each would take megabytes
            **({"stages": _by_stage(outcomes)} if settings.score_stages else {}),
        },
        world=world,
        comments=comments,
        turns=turns,
        scores=scores,
        beliefs=beliefs,
    )


def _by_stage(outcomes: dict[str, Outcome]) -> pd.DataFrame:
    """A row for each method that trains and each number of its sessions, on the unseen catalogue."""
    scores = [
        session_scores(turns).assign(method=method, sessions=sessions)
        for method, outcome in outcomes.items()
        for sessions, turns in outcome.stages.items()
    ]
    return means(pd.concat(scores), by=["method", "sessions"]) if scores else pd.DataFrame()


def best_beliefs(world: World, settings: Settings) -> np.ndarray:
    """(unseen items, attributes, labels): the fine-grained network's probabilities. Label 0 is none."""
    seen, epochs, seed = world.catalogues["seen"], settings.closer_epochs, settings.seed
    known, unseen = (world.images.features(name, pooled=False) for name in ("seen", "unseen"))
    net = build(lambda: FineGrainedNet(seen.attributes), seed, settings.torch_device)
    cached_fit(fit_fine_grained, net, known, seen.labels, seen.products, epochs, seed)
    return cached(fine_grained_beliefs, net, unseen, known, seen.labels)


def _scored_on(world: World, settings: Settings, catalogue: str = "unseen") -> Task:
    return replace(world.tasks[catalogue], repeats=settings.repeats)


def _posterior(beliefs: np.ndarray, world: World, settings: Settings) -> pd.DataFrame:
    known, task = world.tasks["seen"].labels, _scored_on(world, settings)
    return cached(evaluate_posterior, beliefs, known, task, world.reader, settings.sessions)


def _accuracies(world: World, beliefs: np.ndarray | None) -> pd.DataFrame:
    """A row for each network and catalogue, and a column for each attribute. The names are the records'."""
    tasks, attributes = world.tasks, world.catalogues["seen"].attributes
    predicted = {("AttrNet", name): task.perception.predicted.cpu().numpy() for name, task in tasks.items()}
    if beliefs is not None:
        predicted["closer look", "unseen"] = beliefs[:, :, 1:].argmax(2)
    right = {
        (network, name): accuracy(labels, tasks[name].labels, attributes)
        for (network, name), labels in predicted.items()
    }
    return pd.DataFrame(right).T.reset_index(names=["network", "shelf"])


# Dialogues to show, from a run or from a record


def transcripts(
    turns: pd.DataFrame, catalogue: Catalogue, n_sessions: int, n_turns: int = N_TURNS
) -> pd.DataFrame:
    """For each method, the first sessions and its first failure. Turn 0 is the target.

    Targets are random, so nothing but that failure is picked.
    """
    rows = []
    for method, played in turns[turns["catalogue"] == "unseen"].groupby("method", sort=False):
        found = played.groupby("session")["found"].any()
        failures = found.index[~found][: min(n_sessions, 1)]
        for session in dict.fromkeys([*found.index[:n_sessions], *failures]):
            steps = list(played[played["session"] == session].itertuples())
            ending = f"{'found' if found[session] else 'failed'} at turn {len(steps)}"
            shown = [(step.turn, step.item, step.violations, step.comment) for step in steps[:n_turns]]
            for turn, item, *reaction in [(0, steps[0].target, 0, ""), *shown]:
                labels = catalogue.attributes.describe(catalogue.labels[item])
                rows.append((method, session, ending, turn, str(catalogue.ids[item]), labels, *reaction))
    columns = ["method", "session", "ending", "turn", "id", "labels", "violations", "comment"]
    return pd.DataFrame(rows, columns=columns)


def steps(transcript: pd.DataFrame, catalogue: Catalogue | None) -> dict[str, pd.DataFrame]:
    """For `page.cards`: one session's target beside each method's item, for each turn."""
    shown = pictures(transcript, catalogue).set_index(transcript.index).assign(alt=transcript["labels"])
    playing = transcript["turn"] > 0
    shown.loc[playing, "title"] = transcript["method"].replace(RECOMMENDERS)
    shown["caption"] += transcript["violations"].map(lambda n: f" This shoe violates {n}." if n else "")
    frames = {}
    for turn, rows in shown[playing].groupby(transcript["turn"]):
        ended = [name for name in shown["title"][playing].unique() if name not in set(rows["title"])]
        heading = f"Turn {turn}" + (f": already found by {', '.join(ended)}" if ended else "")
        frames[heading] = pd.concat([shown[~playing][:1], rows])
    return frames


def pictures(transcript: pd.DataFrame, catalogue: Catalogue | None) -> pd.DataFrame:
    """For `plots.gallery`. An item that is not in `catalogue` is sketched from its labels."""
    images = dict(zip(catalogue.ids, catalogue.images, strict=True)) if catalogue else {}
    rows = []
    for step in transcript.itertuples():
        if step.turn == 0:
            title, caption = "target", step.labels
        else:
            title = f"turn {step.turn}" + (f", violates {step.violations}" if step.violations else "")
            caption = f"“{step.comment}”" if step.comment else "found"
        image = images.get(step.id) or sketch(step.labels)
        method = RECOMMENDERS.get(step.method, step.method)
        rows.append((f"{method}\nsession {step.session}\n{step.ending}", image, title, caption))
    return pd.DataFrame(rows, columns=["row", "image", "title", "caption"])
