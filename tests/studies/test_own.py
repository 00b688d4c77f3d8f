"""The examples of the manual's page on a reader's own comments, agent and catalogue."""

import re
import subprocess
import sysconfig

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

from lib.dialog import resnet
from lib.errors import InputError
from lib.studies import zappos
from lib.studies.chat import Chat, phrasing_accuracy

MORE_FACTORIES = """
def nothing(kit):
    pass


def learning(kit, rate=0):
    assert (rate, kit.options, kit.settings.k) == (0.5, {"rate": 0.5}, 1)
    for sessions in (10, 20):
        kit.log(sessions, ni=rate * sessions)
    return Matcher(kit)


def checking(kit):
    from lib.dialog.environment import ShoppingEnv

    assert len(kit.shelf.features) == len(kit.images) == 80
    assert len(kit.training.shelf.beliefs) == len(kit.training.labels) == len(kit.training_images) == 320
    assert ShoppingEnv(kit.training, 3).reset(seed=0)[0]["item"].shape == (3,)
    return Matcher(kit)
"""


@pytest.fixture
def examples(root, mine):
    chat, agent = re.findall(r"```python\n(.*?)```", (root / "book/manual/shoes.md").read_text(), re.DOTALL)
    mine.write_text(agent + MORE_FACTORIES)
    return chat


@pytest.mark.slow
def test_an_agent_gets_the_manuals_kit_and_a_row(examples):
    table = zappos.run(zappos.Settings(agent="mine:checking", methods="random", k=1)).set_index("method")
    assert table.loc["mine:checking", "ni"] < table.loc["random", "ni"] / 2
    with pytest.raises(InputError, match="gave None"):
        zappos.run(zappos.Settings(agent="mine:nothing", methods="random"))


@pytest.mark.slow
def test_an_agent_gets_options_and_keeps_a_curve(examples):
    given = {"agent": "mine:learning", "methods": "random"}
    curves = zappos.experiment(zappos.Settings(**given, options="{rate: 5e-1}")).curves
    assert curves.to_dict("list") == {"sessions": [10, 20], "ni": [5, 10], "method": ["mine:learning"] * 2}
    with pytest.raises(InputError, match="no option 'rat'; the nearest is 'rate'"):
        zappos.run(zappos.Settings(**given, options="{rat: 1}"))


@pytest.mark.parametrize("name", ["absent:Matcher", "mine:Absent", "mine", "mine.py", "a b"])
def test_an_agent_that_cannot_be_loaded_is_refused_before_any_work(examples, empty_cache, name):
    with pytest.raises(InputError, match="module:factory"):
        zappos.run(zappos.Settings(agent=name))
    assert not empty_cache.exists()


@pytest.mark.slow
def test_a_sweep_finds_the_agent_and_notices_an_edit(examples, root, tmp_path):
    grid = ["-g", "agent=mine:Matcher", "-g", "methods=ranking", "-o", "sweep"]
    command = [
        f"{sysconfig.get_path('scripts')}/recbook",
        "sweep",
        root / "notebooks/03_zappos_rcr.ipynb",
        *grid,
    ]
    subprocess.run(command, check=True)
    assert pd.read_csv("sweep/results.csv")["method"].tolist() == ["ranking", "mine:Matcher"]
    (tmp_path / "mine.py").write_text((tmp_path / "mine.py").read_text().replace("-scores", "scores"))
    again = subprocess.run(command, capture_output=True, text=True)
    assert (again.returncode, "other code" in again.stderr) == (2, True)


@pytest.mark.slow
def test_the_chat_shows_shoes_and_keeps_text_as_text(examples, monkeypatch):
    exec(examples, namespace := {})
    chat, shown = namespace["chat"], []
    monkeypatch.setattr("lib.studies.chat.display", shown.append)
    chat.run()
    box, note, pictures = shown[0].children
    box.value = "boots <script>"
    box.value = "size 8"
    assert (box.value, pictures.value.count("<img"), "<script>" in pictures.value) == ("", 5, False)
    assert "Category: Boots" in pictures.value and "use that" in note.value
    assert {*chat.say("with a zipper").ids} < {*chat.catalogue.ids} and chat.say("hello").ids == []
    chat.reset()
    assert chat.say("sandals").text == "Looking for Category: Sandals."


def test_no_held_out_phrasing_is_one_that_the_lexicon_was_written_from(root):
    dev, test = (pd.read_csv(root / f"data/phrasings/{name}.csv")["comment"] for name in ("dev", "test"))
    words = [set(part.str.casefold().str.findall(r"\w+").str.join(" ")) for part in (dev, test)]
    assert not words[0] & words[1]
    assert phrasing_accuracy().set_index("kind").loc["all", "comments"] == len(test)


@pytest.mark.slow
def test_a_catalogue_with_nothing_of_shoes(tmp_path, empty_cache, few_shoes, monkeypatch):
    run = resnet._run  # untrained weights, so that no network is needed
    monkeypatch.setattr(resnet, "_run", lambda images, pretrained, *rest: run(images, False, *rest))
    rng = np.random.default_rng(0)
    colours = ["red", "green", "blue", "gold", "black"]
    table = pd.DataFrame({"Rim {x}": rng.choice(colours, 300), "Body": rng.choice(colours, 300)})
    for number, (rim, body) in table.iterrows():
        image = Image.new("RGB", (200, 150), rim)
        ImageDraw.Draw(image).ellipse([40, 20, 160 + rng.integers(9), 130], body)
        image.save(tmp_path / f"{number}.png")
    table.assign(image=[f"{number}.png" for number in table.index]).to_csv(tmp_path / "mugs.csv", index=False)
    small = {"n_sentences": 2000, "start_sessions": 512, "n_sessions": 256}
    settings = zappos.Settings(items_csv=tmp_path / "mugs.csv", methods="random,rcr,best", **small)
    results = zappos.experiment(settings)
    turns = results.table.groupby("method")["ni"].max()
    assert results.origin.name == "own"
    assert turns["best"] < turns["random"] / 3
    assert "<img" in Chat(results.world, results.beliefs).say("gold").data
