import random

import numpy as np
import pandas as pd
import pytest

from lib.dialog.catalogue import Attributes
from lib.dialog.chat import Search
from lib.dialog.drawings import draw_catalogue
from lib.dialog.listener import Listener
from lib.dialog.phrasings import score_phrasings
from lib.errors import InputError


@pytest.fixture(scope="module")
def shoes():
    return draw_catalogue(400, np.random.default_rng(0))


@pytest.fixture
def search(shoes):
    requests = np.where(shoes.labels < 0, -1, shoes.labels + shoes.attributes.offsets)
    return Search(shoes.attributes, np.eye(len(shoes.attributes.requests) + 1)[requests].sum(1)[:, :-1])


def shown(reply, shoes):
    assert reply.items
    return [set(shoes.attributes.describe(shoes.labels[item]).split(", ")) for item in reply.items]


@pytest.mark.parametrize(
    ("comment", "label"),
    [
        ("got anything that zips up?", "Zipper"),
        ("for my daughter", "Girls"),
        ("HIGH HEELS pls", "High"),
        ('about a 2" heel', "Medium"),
        ("sandles", "Sandals"),
        ("no, boots", "Boots"),
        ("can’t do without velcro", "Hook and Loop"),
    ],
)
def test_a_wish_is_met(search, shoes, comment, label):
    assert all(label in labels for labels in shown(search.say(comment), shoes))


@pytest.mark.parametrize(
    "comment", ["no laces", "nothing with laces", "laces? no", "laceless", "I don't think I want laces"]
)
def test_a_refusal_is_no_wish(search, shoes, comment):
    search.say("laces")
    reply = search.say(comment)
    assert reply.text == "Looking for Closure: not Lace up."
    assert not any("Lace up" in labels for labels in shown(reply, shoes))


@pytest.mark.parametrize("comment", ["in red please", "less slippery", "size 8 in black", "", "<b>?</b>"])
def test_what_the_attributes_cannot_say_changes_nothing(search, comment):
    search.say("boots")
    wishes, reply = list(search.wishes), search.say(comment)
    assert reply.text.startswith("I can't use that")
    assert (reply.items, search.wishes) == ([], wishes)


def test_wishes_add_up_and_the_latest_wins(search, shoes):
    for comment in ("sandals for my wife", "no zips", "no buckle"):
        search.say(comment)
    reply = search.say("actually, black boots")
    assert reply.text.endswith("I can't use colour.")
    for labels in shown(reply, shoes):
        assert {"Boots", "Women"} <= labels
        assert not {"Zipper", "Buckle"} & labels
    assert search.say("wingtips").text == "This catalogue has no such ToeStyle."


def test_another_catalogue_is_known_by_its_own_words():
    listen = Listener(Attributes(("color", "shape"), (("dark red", "red"), ("c++", "vase"))))
    heard = listen("Dark red, but no vases")
    assert [(*wish.values, wish.wanted) for wish in heard.wishes] == [("dark red", True), ("vase", False)]
    assert heard.unusable == []


def test_any_text_gets_an_answer_and_a_flood_is_refused(search):
    rng, pieces = random.Random(0), 'no not , ? 3 inch " heel toe and but for with boots laces \\ ( é 1/2'
    words = pieces.split()
    for _ in range(200):
        assert search.say(" ".join(rng.choices(words, k=rng.randrange(12)))).text
    with pytest.raises(InputError, match="1,000 characters"):
        search.say("boots " * 200)


def test_scoring_needs_the_sign_the_values_and_nothing_more():
    rows = [
        ("no boots", "", "Category=Boots"),
        ("no boots", "Category=Boots", ""),
        ("for kids", "Gender=Girls", ""),
        ("boots for men", "Category=Boots", ""),
        ("boots", "", ""),
    ]
    scored = score_phrasings(pd.DataFrame(rows, columns=["comment", "wanted", "unwanted"]))
    assert scored["right"].tolist() == [True, False, False, False, False]
