"""Typing comments in a notebook, and seeing items."""

import html
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from IPython.display import display

from lib.chat.scoring import score_phrasings
from lib.chat.search import Search
from lib.dialog import siglip
from lib.dialog.catalogue import Catalogue
from lib.errors import InputError
from lib.project import SOURCES
from lib.report.page import Shown, cards, literal
from lib.runs.cache import cached_in_slices
from lib.studies import zappos
from lib.studies.shoes import World, prepare

SLICE = 128  # images in a cache entry, which take about a minute


@dataclass(frozen=True, repr=False)
class Answer(Shown):
    text: str  # what was understood
    ids: list[str]  # of the items shown, best first; none if nothing was understood


class Chat:
    """Over the unseen catalogue, by the beliefs of the method `best`, or else by AttrNet's."""

    def __init__(
        self, world: World, best_beliefs: np.ndarray | None = None, sight: siglip.Pictures | None = None
    ) -> None:
        self.catalogue = world.catalogues["unseen"]
        attributes = self.catalogue.attributes
        if best_beliefs is None:
            beliefs = world.tasks["unseen"].perception.beliefs.cpu().numpy()
        else:
            attribute, label = attributes.split(np.arange(len(attributes.requests)))
            beliefs = best_beliefs[:, attribute, label + 1]
        self.search = Search(attributes, beliefs, sight=sight)

    @classmethod
    def open(cls, looks: bool = False, **parameters: Any) -> Self:
        """With the parameters of chapter 3. `looks` adds the image-text model."""
        settings = zappos.Settings(**parameters)
        if looks:
            siglip.model_folder()  # if it cannot be had, better to know before the training
        with settings.on_its_threads():  # as in the chapter, whose cached networks then serve
            world = prepare(settings)
            beliefs = zappos.best_beliefs(world, settings) if "best" in settings.methods else None
        noun = "item" if settings.items_csv else "shoes"
        sight = pictures_of(world.catalogues["unseen"], noun, settings.torch_device) if looks else None
        return cls(world, beliefs, sight)

    def say(self, comment: str) -> Answer:
        reply = self.search.say(comment)
        labels = [self.catalogue.attributes.describe(self.catalogue.labels[item]) for item in reply.items]
        shown = {
            "image": [self.catalogue.images[item] for item in reply.items],
            "title": [f"{place}: {chance:.0%}" for place, chance in enumerate(reply.chances, 1)],
        }
        items = cards(pd.DataFrame(shown).assign(alt=labels, caption=labels))
        return Answer(
            '<div class="mathjax_ignore tex2jax_ignore">'
            f"<p><b>“{html.escape(comment)}”</b><br>{html.escape(reply.text)}</p>{items.data}</div>",
            f"**“{literal(comment)}”** {literal(reply.text)}\n\n{items.markdown}",
            reply.text,
            self.catalogue.ids[reply.items].tolist(),
        )

    def reset(self) -> None:
        self.search.reset()

    def run(self) -> None:
        """A new search in JupyterLab, as a text box above the pictures."""
        from ipywidgets import HTML, Layout, Text, VBox  # only here, as a static page has no use for them

        self.reset()
        box = Text(placeholder="What are you after?", continuous_update=False, layout=Layout(width="90%"))
        note, pictures = HTML(), HTML()

        def answer(change: Any) -> None:
            if comment := change.new.strip():
                box.value = note.value = ""
                try:
                    reply = self.say(comment)
                    # After a comment that could not be used, "the second" is still one of those on show.
                    (pictures if reply.ids or not self.search.shown else note).value = reply.data
                except InputError as error:
                    note.value = html.escape(str(error))

        box.observe(answer, "value")
        display(VBox([box, note, pictures]))


def pictures_of(catalogue: Catalogue, noun: str, device: str) -> siglip.Pictures:
    slices = cached_in_slices(siglip.image_embeddings, catalogue.images, SLICE, device)
    return siglip.Pictures(np.concatenate(list(slices)), noun, device)


def phrasing_accuracy() -> pd.DataFrame:
    """On the model-written comments that were kept from the reader, by kind of comment and in all."""
    table = pd.read_csv(SOURCES / "data/phrasings/test.csv", keep_default_na=False)
    scored = score_phrasings(table)
    both = pd.concat([scored, scored.assign(kind="all")])
    return both.groupby("kind", sort=False)["right"].agg(comments="size", right="mean").reset_index()
