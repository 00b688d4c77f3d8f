import random

import torch

from lib.chat.lessons import as_lesson, draw_lessons, fit_tagger
from lib.chat.tagger import Role, trained
from lib.chat.terms import ShoeTerms, kinds_of


def test_marks_give_each_word_its_role():
    lesson = as_lesson("want +[_a red ^boot] not -[laces]")
    assert lesson.words == ["want", "a", "red", "boot", "not", "laces"]
    assert lesson.roles == [0, 0, Role.WANTED, Role.WANTED, 0, Role.REFUSED]
    assert lesson.starts == [False, False, True, True, False, True]


def share_right(net, lessons):
    terms = ShoeTerms()
    tags = [net.tag(each.words, kinds_of(terms.find(each.words), len(each.words))) for each in lessons]
    found = [role for each in tags for role in each.roles.argmax(1)]
    return (
        (torch.tensor(found) == torch.tensor([role for each in lessons for role in each.roles]))
        .float()
        .mean()
    )


def test_the_kept_weights_know_todays_grammar():
    lessons = draw_lessons(500, random.Random(1))
    assert not any(set("{}()[]|_^") & set("".join(lesson.words)) for lesson in lessons)
    assert share_right(trained(), lessons) > 0.97


def test_training_learns_its_lessons():
    lessons = [as_lesson(line) for line in ("no -[boots]", "i want +[boots]", "i have boots")]
    assert share_right(fit_tagger(lessons * 8, epochs=25, seed=0), lessons) == 1
