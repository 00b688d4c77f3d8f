"""Typing comments in a notebook, and seeing items."""

import html
from typing import Any, Self

import numpy as np
import pandas as pd
from IPython.display import display

from lib.chat.search import Search, score_phrasings
from lib.project import SOURCES
from lib.report.page import Shown, cards, literal
from lib.studies import zappos
from lib.studies.shoes import World, prepare


class Chat:
    """Over the unseen catalogue, by the beliefs of the method `best`, or else by AttrNet's."""

    def __init__(self, world: World, best_beliefs: np.ndarray | None = None) -> None:
        self.catalogue = world.catalogues["unseen"]
        attributes = self.catalogue.attributes
        if best_beliefs is None:
            beliefs = world.tasks["unseen"].perception.beliefs.cpu().numpy()
        else:
            attribute, label = attributes.split(np.arange(len(attributes.requests)))
            beliefs = best_beliefs[:, attribute, label + 1]
        self.search = Search(attributes, beliefs)

    @classmethod
    def open(cls, **parameters: Any) -> Self:
        """With the parameters of chapter 3."""
        settings = zappos.Settings(**parameters)
        with settings.on_its_threads():  # as in the chapter, whose cached networks then serve
            world = prepare(settings)
            return cls(world, zappos.best_beliefs(world, settings) if "best" in settings.methods else None)

    def say(self, comment: str) -> Shown:
        reply = self.search.say(comment)
        labels = [self.catalogue.attributes.describe(self.catalogue.labels[item]) for item in reply.items]
        shown = {
            "image": [self.catalogue.images[item] for item in reply.items],
            "title": [f"{chance:.0%}" for chance in reply.chances],
        }
        items = cards(pd.DataFrame(shown).assign(alt=labels, caption=labels))
        return Shown(
            '<div class="mathjax_ignore tex2jax_ignore">'
            f"<p><b>“{html.escape(comment)}”</b><br>{html.escape(reply.text)}</p>{items.data}</div>",
            f"**“{literal(comment)}”** {literal(reply.text)}\n\n{items.markdown}",
        )

    def run(self) -> None:
        """A new search, which asks for comments until one is empty."""
        self.search.wishes.clear()
        while comment := input("What are you after? (Enter alone ends) ").strip():
            display(self.say(comment))


def phrasing_accuracy() -> pd.DataFrame:
    """On the model-written comments that were kept from the lexicon, by kind of comment and in all."""
    table = pd.read_csv(SOURCES / "data/phrasings/test.csv", keep_default_na=False)
    scored = score_phrasings(table)
    both = pd.concat([scored, scored.assign(kind="all")])
    return both.groupby("kind", sort=False)["right"].agg(comments="size", right="mean").reset_index()
