import random

import numpy as np
import pandas as pd
import pytest

from lib.chat.lexicon import WORDS
from lib.chat.listener import Listener
from lib.chat.scoring import score_dialogues, score_people, score_phrasings
from lib.chat.search import Search
from lib.chat.tagger import Tagger, Tags
from lib.dialog.catalogue import Attributes
from lib.dialog.drawings import draw_catalogue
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


@pytest.mark.parametrize(
    ("comment", "answer"),
    [
        ("in red please", "To see “red” I need the image-text model."),
        ("size 8", "I can't use that."),
        ("", "I can't use that."),
        ("I already have sneakers", "I can't use that."),
        ("more like number 9", "I can't tell which one “number 9” is."),
    ],
)
def test_what_cannot_be_used_changes_nothing(search, comment, answer):
    search.say("boots")
    wishes, reply = list(search.wishes), search.say(comment)
    assert reply.text.startswith(answer)
    assert (reply.items, search.wishes) == ([], wishes)


@pytest.mark.parametrize(
    ("comment", "reading"),
    [
        ("my wife says I need oxfords", "Oxfords"),
        ("my wife needs oxfords", "Women; Oxfords"),
        ("I already own boots, so show me sandals", "Sandals"),
        ("something dressier than my sneakers", ""),
    ],
)
def test_what_is_owned_quoted_or_compared_is_no_wish(shoes, comment, reading):
    assert read(Listener(shoes.attributes), comment) == reading


@pytest.mark.parametrize(
    ("comment", "left"),
    [
        ("the toe doesn't matter after all", "Category: Boots; Closure: Zipper"),
        ("it doesn't have to have a zipper", "Category: Boots; ToeStyle: Round Toe"),
        ("undo", "Category: Boots"),
        ("let's start over, sandals", "Category: Sandals"),
    ],
)
def test_a_wish_can_be_taken_back(search, comment, left):
    search.say("boots")
    search.say("with a zipper and a round toe")
    assert search.say(comment).text == f"Looking for {left}."


class Painted:
    """Stands in for the image-text model: items are red, black and suede in turn."""

    def fits(self, phrase):
        return 3.0 * (np.arange(400) % 3 == ["red", "black", "suede"].index(phrase))

    def resembles(self, item):
        return np.zeros(400)


def test_looks_rank_the_items_that_have_the_labels(search, shoes):
    search.sight = Painted()
    reply = search.say("black boots")
    assert {item % 3 for item in reply.items} == {1}
    assert all("Boots" in labels for labels in shown(reply, shoes))
    assert search.say("in red").text == "Looking for Category: Boots; “red”."
    assert {item % 3 for item in search.say("never mind the colour, but not suede").items} == {0, 1}


def test_a_shoe_on_show_can_be_pointed_at(search, shoes):
    search.sight, second = Painted(), search.say("for my wife").items[1]
    for comment in ("more like the second", "same but in red"):
        reply = search.say(comment)
        assert second not in reply.items
        assert (shoes.labels[reply.items] == shoes.labels[second]).sum(1).mean() >= 4
    assert reply.items[0] % 3 == 0


def test_a_comment_that_could_go_either_way_gets_a_question(search, monkeypatch):
    torn = Tags(np.array([[0, 0.55, 0.45, 0, 0]]), np.array([True]))
    monkeypatch.setattr(Tagger, "tag", lambda *_: torn)
    assert search.say("boots").text.startswith("Do you want “boots” or not?")
    assert search.wishes == []


def test_wishes_add_up_and_the_latest_wins(search, shoes):
    for comment in ("sandals for my wife", "no zips", "no buckle"):
        search.say(comment)
    reply = search.say("actually, black boots")
    assert reply.text.endswith("To see “black” I need the image-text model.")
    for labels in shown(reply, shoes):
        assert {"Boots", "Women"} <= labels
        assert not {"Zipper", "Buckle"} & labels
    assert search.say("wingtips").text == "This catalogue has no such ToeStyle."


def read(listen, comment):
    """As "Boots; not High|Medium", where "not" holds for all of a wish's values."""
    wishes = [wish for wish in listen(comment).wishes if wish.attribute]
    return "; ".join(("" if wish.wanted else "not ") + "|".join(sorted(wish.values)) for wish in wishes)


@pytest.mark.parametrize(
    ("comment", "reading"),
    [
        ("the heel is too high", "not High"),
        ("the heel isn't high", "not High"),
        ("heels are way too high", "not High"),
        ("the heels aren't all that high", "not High"),
        ("I don't want the heel too high", "not High"),
        ("the heel is a little too high", "not High"),
        ("the heel is a bit high", "not High"),
        ("the heel is to high", "not High"),
        ("make the heel less high", "not High"),
        ("not so high", "not High"),
        ("too much heel", "not High"),
        ("stilettos are too high", "not High"),
        ("high heels, but not too high", "not High"),
        ("a 2 inch heel is too high", "not High|Medium"),
        ("the heel is too high on these boots", "not High; Boots"),
        ("low heel not too high", "Low; not High"),
        ("I want heels, not too high", "Heels; not High"),
        ("the heel is too low", "not Flat|Low"),
        ("too flat", "not Flat"),
        ("too high or too low", "not Flat|High|Low"),
        ("the toe is too pointy", "not Pointed Toe"),
        ("not so pointy", "not Pointed Toe"),
        ("boots, the toes aren't pointy", "Boots; not Pointed Toe"),
        ("the toe isn't round or square", "not Round Toe|Square Toe"),
        ("the toe is round not square", "Round Toe; not Square Toe"),
        ("boots that don't come up to the ankle", "Boots; not Ankle"),
        ("boots, the heel is too chunky", "Boots"),
        ("no laces no heel", "not Lace up; Flat"),
        ("knee high no heel", "Knee High; Flat"),
        ("the heel isn't high enough", "High"),
        ("I don't think the heel is high enough", "High"),
        ("not pointy enough on these boots", "Pointed Toe; Boots"),
        ("sporty enough for the gym", "Sneakers"),
        ("I want the heel high too", "High"),
        ("I want the heel a bit higher", "High"),
        ("the heel is high enough", ""),
        ("the heel can't be too high for me", ""),
        ("no heel is too high", ""),
        ("I don't want a heel that isn't high", ""),
        ("the price is too high", ""),
        ("these knee high boots are too tall", ""),
    ],
)
def test_a_complaint_is_not_read_as_its_opposite(shoes, comment, reading):
    assert read(Listener(shoes.attributes), comment) == reading


@pytest.mark.parametrize("comment", ["heels that don't hurt my little toe", "not a high enough heel"])
def test_a_wish_that_sounds_negative_may_be_missed_but_is_not_reversed(shoes, comment):
    assert "not" not in read(Listener(shoes.attributes), comment)


@pytest.mark.parametrize(
    ("comment", "reading"),
    [
        ("the strap isn't around the ankle", "not Ankle Strap"),
        ("the strap doesn't go behind the heel", "not Sling Back"),
        ("the seam is not in the middle", "not Center Seam"),
        ("the toe box is too wide", "not Wide Toe Box"),
        ("the toe box is too narrow", "Wide Toe Box"),
        ("not enough room for my toes", "Wide Toe Box"),
        ("the heel can't be higher than 4 inches", "not 4in - 4 3/4in|5in & over|High"),
    ],
)
def test_nor_is_one_about_labels_that_the_drawn_shoes_lack(comment, reading):
    values = tuple(tuple("|".join(patterns).split("|")) for patterns in WORDS.values())
    assert read(Listener(Attributes(tuple(WORDS), values)), comment) == reading


@pytest.mark.parametrize(
    ("comments", "heights"),
    [
        (["too high"], {"Flat", "Low", "Medium"}),
        (["the heel is too low"], {"Medium", "High"}),
        (["high heels", "the heel is too high"], {"Medium"}),
        (["high heels", "too high", "still too high"], {"Low"}),
        (["medium heel", "lower"], {"Low"}),
        (["low heel", "a bit higher"], {"Medium"}),
        (["medium heel", "too low"], {"High"}),
        (["flat", "too flat"], {"Low"}),
        (["flat", "too high"], {"Flat"}),
        (["low heel", "not too high"], {"Low"}),
        (["medium heel", "too high, I want it flat"], {"Flat"}),
    ],
)
def test_too_high_or_too_low_moves_on_from_the_heels_shown(search, shoes, comments, heights):
    search.n_shown = 40
    for comment in comments:
        reply = search.say(comment)
    column = shoes.attributes.names.index("HeelHeight")
    labels = [*shoes.attributes.values[column], "no label"]
    assert {labels[label] for label in shoes.labels[reply.items, column]} == heights


def test_too_flat_ends_a_wish_for_flats(search):
    search.say("flats for my wife")
    assert search.say("too flat").text.startswith("Looking for Gender: Women; HeelHeight: ")


def test_another_catalogue_is_known_by_its_own_words():
    listen = Listener(Attributes(("color", "shape"), (("dark red", "red"), ("c++", "vase"))))
    heard = listen("Dark red, but no vases")
    assert [(*wish.values, wish.wanted) for wish in heard.wishes] == [("dark red", True), ("vase", False)]


def own(**columns):
    return Attributes(tuple(columns), tuple(tuple(labels.split(",")) for labels in columns.values()))


@pytest.mark.parametrize("labels", ["yes,no", "y,n", "true,false", "1,0", "1.0,0.0", "yes", "yes,no,unknown"])
def test_a_yes_no_attribute_goes_by_its_name(labels):
    yes, no = [*labels.split(","), "no"][:2]
    attributes = own(gloss=labels, colour="red")
    beliefs = np.eye(len(attributes.requests))[:2]  # the first item is glossy, and the second is not
    search = Search(attributes, beliefs, n_shown=1)
    wants = ["gloss", "with gloss", "gloss yes", f"gloss: {yes}", "no, gloss please", "not enough gloss"]
    refusals = ["no gloss", "without gloss", "not gloss", "gloss: no", "gloss no", f"gloss {no}"]
    for want, refusal in zip(wants, refusals, strict=True):
        assert search.say(want).items == [0], want
        assert search.say(refusal).items == [1], refusal
    assert [wish.attribute for wish in search.listen("no, red please").wishes] == ["colour"]
    assert search.listen("yes").wishes == search.listen("no").wishes == []


MUGS = own(
    body="blue,red",
    dishwasher_safe="yes",
    gloss="no,unknown,yes",
    has_handle="0,1",
    lid="flat,none",
    shape="drop,mug",
    spout="long,no spout",
    trim="gold,red",
)


@pytest.mark.parametrize(
    ("comment", "reading"),
    [
        ("gloss no handle", "gloss yes; has_handle 0"),
        ("gloss no handle yes", "gloss no; has_handle 1"),
        ("without gloss with a handle", "gloss no; has_handle 1"),
        ("no gloss or handles", "gloss no; has_handle 0"),
        ("gloss, actually no gloss", "gloss no"),
        ("gloss: unknown", "gloss unknown"),
        ("not blue gloss: yes", "body not blue; gloss yes"),
        ("has_handle=0", "has_handle 0"),
        ("dishwasher-safe", "dishwasher_safe yes"),
        ("dishwasher_safe: no", "dishwasher_safe not yes"),
        ("none of the blue ones", "body not blue"),
        ("lid: none", "lid none"),
        ("no lid", "lid none"),
        ("not blue no lid", "body not blue; lid none"),
        ("no flat lid", "lid not flat"),
        ("no spout", "spout no spout"),
        ("without a spout", "spout no spout"),
        ("red trim", "trim red"),
        ("the trim isn't red", "trim not red"),
        ("red body gold trim", "body red; trim gold"),
        ("trim red body blue", "trim red; body blue"),
        ("shape drop", "shape drop"),
    ],
)
def test_each_own_word_finds_its_attribute(comment, reading):
    wishes = Listener(MUGS)(comment).wishes
    assert (
        "; ".join(f"{w.attribute} {'' if w.wanted else 'not '}{'|'.join(w.values)}" for w in wishes)
        == reading
    )


def test_an_own_word_with_two_meanings_is_pointed_out():
    search = Search(MUGS, np.eye(len(MUGS.requests)))
    assert search.say("blue trim").text == "This catalogue has no such trim."
    reply = search.say("drop the blue ones")
    assert reply.text.endswith("say “shape drop”.")
    assert search.wishes == []
    assert search.say("red").text.endswith("I took “red” as body; say “trim red” if you meant that.")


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


def test_scoring_peoples_comments_needs_each_word_with_its_sign():
    labels = ["+1;-4", "+1", "+1;+4", "+1=Category:Boots;-4", "+1;-4;+3"]
    scored = score_people(pd.DataFrame({"position": 0, "wishes": labels}), ["are red and not shiny"])
    assert scored["right"].tolist() == [True, False, False, False, False]
    assert scored["against"].tolist() == [False, False, True, False, False]


def test_scoring_dialogues_holds_the_shoes_to_the_labelled_wishes(search, shoes):
    turns = [
        (1, 1, "boots with a medium heel", "Category=Boots", ""),
        (1, 2, "lower", "Category=Boots & HeelHeight=lower", ""),
        (1, 3, "lower", "HeelHeight=higher", ""),
        (1, 4, "thanks", "", "Category=Boots"),
        (2, 1, "hello", "Category=Boots", ""),
    ]
    table = pd.DataFrame(turns, columns=["dialogue", "turn", "comment", "wanted", "unwanted"])
    scored = score_dialogues(table, search, shoes.labels)
    assert scored.groupby(["dialogue", "turn"])["respects"].mean().tolist() == [1, 1, 0, 0, 0]
