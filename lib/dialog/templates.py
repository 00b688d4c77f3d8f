"""Template sentences about items. They are model-written: the paper's human comments were never published."""

import re

from lib.dialog.catalogue import Attributes

FRAMES = (
    "show me {}",
    "i would like {}",
    "can i see {}",
    "have you got {}",
    "i am after {}",
    "{} would be better",
    "no , i need {}",
    "{} please",
)

# "Flat" is a subcategory and a heel height, so every phrase tells its attribute.
PHRASES = {
    "Category": ("{}", "some {}"),
    "SubCategory": ("the {} style", "something from the {} range"),
    "HeelHeight": ("a heel that is {}", "a pair with {} heel height"),
    "Closure": ("a {} closure", "a pair with {} fastening"),
    "Gender": ("a pair for {}", "something made for {}"),
    "ToeStyle": ("{} at the front", "a pair with a {} front"),
}
ANY_ATTRIBUTE = ("{name} {}", "something whose {name} is {}")


def template_sentences(attributes: Attributes) -> list[list[str]]:
    """For each request, every sentence that makes it."""
    shoes = set(attributes.names) == set(PHRASES)
    return [
        [
            frame.format(phrase.format(_spoken(value), name=_spoken(name)))
            for frame in FRAMES
            for phrase in (PHRASES[name] if shoes else ANY_ATTRIBUTE)
        ]
        for name, value in attributes.requests
    ]


def _spoken(value: str) -> str:
    return re.sub(r"\s*[;&]\s*", " and ", value.lower())
