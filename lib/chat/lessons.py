"""Comments with each word's role, from a grammar. `python -m lib.chat.lessons` trains the tagger on them."""

import random
import re
from collections import defaultdict
from typing import NamedTuple

import torch
import yaml
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional as F

from lib.chat.tagger import WEIGHTS, Role, Tagger
from lib.chat.terms import ITEM, KINDS, OWN_KIND, ShoeTerms, kinds_of
from lib.nets import UNKNOWN, TrainState, Vocabulary, build, minimise
from lib.project import SOURCES

GRAMMAR, SENTENCES = SOURCES / "data/phrasings/grammar.yaml", SOURCES / "data/phrasings/sentences.txt"
MARKS = {"+[": Role.WANTED, "-[": Role.REFUSED, ">[": Role.EXCESS, "~[": Role.WITHDRAWN, "]": Role.NONE}
MAX_WORDS, BATCH = 32, 48
UNKNOWN_FILLERS, UNKNOWN_OTHERS = 0.1, 0.12  # shares of words that are hidden, to teach the use of context


class Lesson(NamedTuple):
    words: list[str]
    roles: list[Role]
    starts: list[bool]


def draw_lessons(n: int, rng: random.Random) -> list[Lesson]:
    rules = yaml.load(GRAMMAR.read_text(encoding="utf-8"), yaml.CBaseLoader)
    rules["sentence"] = SENTENCES.read_text(encoding="utf-8").splitlines()

    def expanded(line: str) -> str:
        while "(" in line:
            line = re.sub(r"\(([^()]*)\)", lambda choice: rng.choice(choice[1].split("|")), line)
        return re.sub(r"\{(\w+)\}", lambda rule: expanded(rng.choice(rules[rule[1]])), line)

    lessons: list[Lesson] = []
    while len(lessons) < n:
        if 0 < len((lesson := as_lesson(expanded("{comment}"))).words) <= MAX_WORDS:
            lessons.append(lesson)
    return lessons


def as_lesson(marked: str) -> Lesson:
    lesson, role, is_new = Lesson([], [], []), Role.NONE, False
    for part in re.findall(r"[-+>~]\[|[\]^]|[^\s\]^]+", marked):
        if part in (*MARKS, "^"):
            role, is_new = MARKS.get(part, role), True
            continue
        counts = role != Role.NONE and not part.startswith("_")
        lesson.words.append(part.removeprefix("_"))
        lesson.roles.append(role if counts else Role.NONE)
        lesson.starts.append(counts and is_new)
        is_new &= not counts
    return lesson


def fit_tagger(lessons: list[Lesson], epochs: int, seed: int) -> Tagger:
    words = Vocabulary.of((" ".join(lesson.words) for lesson in lessons), len(lessons) // 8000)
    net, terms = build(lambda: Tagger(words), seed, "cpu"), ShoeTerms()
    by_length = defaultdict(list)  # an LSTM is several times as quick with no padding
    for words_in_it, roles, starts in lessons:
        inputs = net.inputs(words_in_it, kinds_of(terms.find(words_in_it), len(words_in_it)))
        by_length[len(inputs)].append(torch.cat([inputs, torch.tensor([[*roles, 0], [*starts, 0]]).T], 1))
    batches = [batch for rows in by_length.values() for batch in torch.stack(rows).split(BATCH)]

    def loss(number: Tensor) -> Tensor:
        batch = batches[int(number)]
        roles, starts = batch[..., 3], batch[..., 4].float()
        logits = net(_obscured(batch[..., :3], roles))
        begins = F.binary_cross_entropy_with_logits(logits[..., -1], starts, (roles > 0).float())
        return F.cross_entropy(logits[..., :-1].mT, roles, label_smoothing=0.01) + begins

    state = TrainState(net)
    minimise(state, loss, len(batches), epochs=epochs, rate=4e-3, seed=seed, label="tagger", batch_size=1)
    return net


def _obscured(batch: Tensor, roles: Tensor) -> Tensor:
    """Some words become unknown. In some comments all terms do, as in another shop's catalogue."""
    word, ending, kind = batch.unbind(2)
    is_own = (torch.rand(len(batch), 1) < 0.15) & (kind > 0) & (kind != KINDS[ITEM])
    # Hiding a "no" would teach that unknown words refuse.
    only_wants = (roles <= Role.WANTED).all(1, keepdim=True)
    hidden = torch.rand(word.shape) < torch.where(roles > 0, UNKNOWN_OTHERS, UNKNOWN_FILLERS * only_wants)
    word = word.masked_fill((hidden | is_own) & (word > UNKNOWN), UNKNOWN)
    return torch.stack([word, ending.masked_fill(is_own, 0), kind.masked_fill(is_own, OWN_KIND)], 2)


if __name__ == "__main__":
    torch.set_num_threads(1)
    tagger = fit_tagger(draw_lessons(100_000, random.Random(0)), epochs=3, seed=0)
    weights = {name: value.half() for name, value in tagger.state_dict().items()}
    save_file(weights, WEIGHTS, {"words": " ".join(tagger.words.words)})
