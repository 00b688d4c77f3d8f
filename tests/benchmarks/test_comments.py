"""Typed comments on real unseen shoes, and on comments that people wrote."""

import io
import json
import os
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from lib.chat.scoring import score_dialogues, score_people
from lib.project import SOURCES
from lib.sources import PHRASES, ZAPPOS_LABELS
from lib.studies.chat import Chat

DATA = Path(os.environ.get("RECBOOK_DATA", "no data"))
pytestmark = [pytest.mark.benchmark, pytest.mark.skipif(not DATA.is_dir(), reason="needs RECBOOK_DATA")]


def labelled(name):
    return pd.read_csv(SOURCES / f"data/phrasings/{name}.csv", keep_default_na=False)


def opened(**parameters):
    """Features and networks come from your cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECBOOK_CACHE", os.environ["RECBOOK_USUAL_CACHE"])
        return Chat.open(data_dir=DATA, **parameters)


def test_peoples_comments():
    comments = [row["RelativeCaption"] for row in json.loads(PHRASES.locate(DATA).read_bytes())]
    right, against = score_people(labelled("people_test"), comments)[["right", "against"]].mean()
    print(f"\npeople's comments: {right:.1%} right, {against:.1%} against their meaning")
    assert right >= 0.9 and against <= 0.02


def test_dialogues():
    chat = opened(profile="paper")
    share = score_dialogues(labelled("dialogues_test"), chat.search, chat.catalogue.labels)["respects"].mean()
    print(f"\ndialogues: {share:.1%} of the shoes shown respect every wish")
    assert share >= 0.9


def test_materials_and_the_time_of_a_reply():
    chat = opened(profile="quick", methods="ranking", looks=True)
    with zipfile.ZipFile(ZAPPOS_LABELS.locate(DATA)) as archive:
        name = next(name for name in archive.namelist() if name.endswith("meta-data.csv"))
        materials = pd.read_csv(io.BytesIO(archive.read(name)), index_col="CID")["Material"]
    has, areas, seconds = materials.dropna().str.get_dummies(";"), {}, []
    known = np.isin(chat.catalogue.ids, has.index)
    for material in has.sum().nlargest(12).index:
        chat.reset()
        began = time.perf_counter()
        chat.say(material)
        seconds.append(time.perf_counter() - began)
        fit = chat.search.sight.fits(material.lower())[known]
        areas[material] = roc_auc_score(has.loc[chat.catalogue.ids[known], material], fit)
    print(f"\n{known.sum()} shoes: {pd.Series(areas).round(2).to_dict()}")
    print(f"mean area {np.mean([*areas.values()]):.3f}; a reply in {np.median(seconds):.2f} s")
    assert np.mean([*areas.values()]) >= 0.8
