"""The three loaders, on made-up files with the real layout."""

import zipfile
from dataclasses import replace

import numpy as np
import pytest

from lib import sources
from lib.dialog import zappos
from lib.dialog.catalogue import split_by_image
from lib.dialog.drawings import draw_catalogue
from lib.errors import InputError
from lib.shop.logs import read_tours
from lib.studies.zappos import Settings
from lib.textgen.data import read_yelp

LABELS = """CID,Category,SubCategory,HeelHeight,Insole,Closure,Gender,Material,ToeStyle
1-7,Shoes,Oxfords,,Leather,Lace up;Zipper,Men;Women,Leather,Capped Toe;Round Toe
1-8,Boots,Ankle,Flat,,Zipper,Men,,
2-7,Shoes,Heels,Flat,,,Women,,Round Toe
"""
IMAGES = draw_catalogue(3, np.random.default_rng(0)).images
READERS = {
    "zappos/ut-zap50k-data.zip": zappos.read_zappos,
    "zappos/ut-zap50k-images.zip": zappos.read_zappos,
    "yelp/sentiment.train.1": read_yelp,
    "yelp/sentiment.test.0": read_yelp,
    "clicks/recent_implicit_feedback.csv": lambda folder: read_tours(folder, "tours2018"),
}


@pytest.fixture
def data(tmp_path, monkeypatch):
    for folder in ("zappos", "yelp", "clicks"):
        (tmp_path / folder).mkdir()
    monkeypatch.setattr(zappos, "ZAPPOS_LABELS", replace(sources.ZAPPOS_LABELS, rows=(3,)))
    with zipfile.ZipFile(tmp_path / "zappos/ut-zap50k-data.zip", "w") as archive:
        archive.writestr("ut-zap50k-data/meta-data.csv", LABELS)
    with zipfile.ZipFile(tmp_path / "zappos/ut-zap50k-images.zip", "w") as archive:
        for name, image in zip(["b/1.8.jpg", "a/1.7.jpg", "a/9.9.jpg"], IMAGES, strict=True):
            archive.writestr(f"ut-zap50k-images/{name}", image)
    for part, source in sources.YELP.items():
        (tmp_path / "yelp" / source.name).write_text(f"{part} .\n" * min(source.rows))
    header = '"id";"userID";"objectID";"eventType";"eventValue";"lastModified"\n'
    rows = '"1";"5";"007";"pageview";"3";"2018-07-16"\n' * 16_276 + '"2";"5";"007";"order";"1";"2018-07-16"\n'
    (tmp_path / "clicks/recent_implicit_feedback.csv").write_text(header + rows)
    return tmp_path


def unpack(data):
    for path in (data / "zappos").glob("*.zip"):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(path.parent)
        path.unlink()


@pytest.mark.parametrize("unpacked", [False, True])
def test_zappos_joins_on_file_names_and_reads_labels_as_the_paper_counts_them(data, unpacked):
    if unpacked:
        unpack(data)
    catalogue = zappos.read_zappos(data)
    assert (catalogue.ids.tolist(), catalogue.products.tolist()) == (["1-7", "1-8"], ["1", "1"])
    assert catalogue.images == [IMAGES[1], IMAGES[0]]
    described = [catalogue.attributes.describe(labels) for labels in catalogue.labels]
    assert described == ["Shoes, Oxfords, Lace up, Men;Women, Capped Toe", "Boots, Ankle, Flat, Zipper, Men"]


def test_a_whole_set_of_images_is_used_whole(data):
    with zipfile.ZipFile(data / "zappos/ut-zap50k-images.zip", "a") as archive:
        archive.writestr("ut-zap50k-images/c/2.7.jpg", IMAGES[2])
    assert len(zappos.read_zappos(data)) == 3
    train, unseen = split_by_image(50_025, Settings(profile="paper").n_items, np.random.default_rng(0))
    assert (len(train), len(unseen)) == (40_020, 10_005), "the paper's"


def test_the_jpeg_quality_of_a_copy_is_recognised():
    assert zappos.jpeg_quality(IMAGES[0]) == 90


def test_a_cut_off_image_is_refused(data):
    unpack(data)
    (data / "zappos/ut-zap50k-images/a/1.7.jpg").write_bytes(IMAGES[1][:500])
    with pytest.raises(InputError, match=r"ut-zap50k-images .*2 shoes lack a whole image, such as 1-7"):
        zappos.read_zappos(data)


def test_yelp_reads_the_same_with_windows_line_ends_and_empty_lines(data):
    clean, path = read_yelp(data), data / "yelp/sentiment.dev.0"
    assert (set(clean.dev.negative), set(clean.test.positive)) == ({"dev.0 ."}, {"test.1 ."})
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b" \r\n\r\n"))
    assert read_yelp(data) == clean


def test_the_tour_log_keeps_its_ids_as_text(data):
    assert read_tours(data, "tours2018").value_counts().to_dict() == {
        ("5", "007", "view"): 16_276,
        ("5", "007", "order"): 1,
    }


def test_the_tour_log_reads_the_same_after_a_spreadsheet(data):
    clean, path = read_tours(data, "tours2018"), data / "clicks/recent_implicit_feedback.csv"
    resaved = path.read_text().replace('"', "").replace(";", ",").upper() + ",,,,,\n\n"
    path.write_text(resaved, encoding="utf-8-sig", newline="\r\n")
    assert read_tours(data, "tours2018").equals(clean)


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("fault", ["missing", "misplaced", "truncated", "empty", "binary"])
def test_a_bad_file_is_named_with_its_address(data, name, fault):
    path = data / name
    content = path.read_bytes()
    path.unlink()
    if fault == "misplaced":
        (data / path.name).write_bytes(content)
    elif fault != "missing":
        path.write_bytes(
            {"truncated": content[: len(content) // 2], "empty": b"", "binary": b"\xff\xfe\x80" * 9}[fault]
        )
    with pytest.raises(InputError) as refusal:
        READERS[name](data)
    message = str(refusal.value)
    assert message.startswith(str(path))
    assert f"`recbook fetch {path.parent.name}`, or download https://" in message
    assert (f"a copy at {data / path.name}" in message) == (fault == "misplaced")
