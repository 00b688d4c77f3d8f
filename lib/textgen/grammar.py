"""Demo data: review sentences from a small, model-written grammar."""

import re

import numpy as np

from lib.textgen.corpus import Corpus, Reviews

SENTENCES = (
    "the {thing} was {degree} {quality} .",
    "the {thing} was {quality} and the {staff} was {manner} .",
    "our {staff} was {degree} {manner} {when} .",
    "{when} we ordered the {thing} and it was {quality} .",
    "i {feeling} the {thing} at this {place} .",
    "{quality} {thing} , {manner} {staff} , {verdict} .",
    "my {friend} {feeling} the {thing} {when} .",
    "this {place} has {degree} {quality} {thing} , {verdict} !",
)
NEUTRAL = {
    "thing": "pizza|soup|coffee|steak|salad|bread|pasta|curry|fish|rice|cake|tea|burger|sauce|lunch|dessert",
    "staff": "waiter|waitress|owner|cook|host|manager|barista|cashier",
    "place": "place|diner|cafe|bistro|bar|bakery",
    "friend": "wife|husband|son|daughter|friend|mother",
    "degree": "very|really|quite|so|truly|rather",
    "when": "today|last night|on sunday|this time|yesterday|on friday",
}
NEGATIVE = {
    "quality": "cold|bland|stale|greasy|awful|soggy|burnt|overpriced",
    "manner": "rude|slow|careless|grumpy|unhelpful",
    "feeling": "hated|disliked|regretted|could not finish",
    "verdict": "never again|stay away|one star|what a waste",
}
POSITIVE = {
    "quality": "fresh|tasty|superb|lovely|perfect|delicious|excellent|great",
    "manner": "kind|quick|friendly|cheerful|helpful",
    "feeling": "loved|enjoyed|adored|could not resist",
    "verdict": "we will return|go now|five stars|what a find",
}


def write_corpus(rng: np.random.Generator, n_sentences: int = 8000) -> Corpus:
    """`n_sentences` in each of the three parts, 40% of them negative, as in Yelp."""

    def sentence(words: dict[str, str]) -> str:
        return re.sub(r"{(\w+)}", lambda slot: pick(words[slot[1]].split("|")), pick(list(SENTENCES)))

    def pick(options: list[str]) -> str:
        return options[rng.integers(len(options))]

    def part() -> Reviews:
        negative = [sentence(NEUTRAL | NEGATIVE) for _ in range(n_sentences * 2 // 5)]
        return Reviews(negative, [sentence(NEUTRAL | POSITIVE) for _ in range(n_sentences - len(negative))])

    return Corpus(part(), part(), part())
