import io

import numpy as np
import pytest
from PIL import Image

from lib.dialog.own_catalogue import read_catalogue
from lib.errors import InputError
from lib.runs.fingerprint import fingerprint

CLEAN = 'image,product,glaze,shape\na.png,007,crème,mug\nb.png,007,NA,"tall, thin"\nc.png,,,mug\n'


@pytest.fixture
def read(tmp_path):
    (tmp_path / "photos").mkdir()
    for name, colour in zip("abc", ("red", "blue", (0, 0, 0, 0)), strict=True):
        Image.new("RGBA", (40, 90), colour).save(tmp_path / "photos" / f"{name}.png")

    def read(content):
        (tmp_path / "items.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_catalogue(tmp_path / "items.csv", tmp_path)

    return read


def test_a_clean_file(read):
    catalogue = read(CLEAN)
    assert catalogue.attributes.values == (("crème", "na"), ("mug", "tall, thin"))
    assert catalogue.labels.tolist() == [[0, 0], [1, 1], [-1, 0]]
    assert catalogue.products.tolist() == ["007", "007", "photos/c.png"]
    red, _, clear = (np.array(Image.open(io.BytesIO(image))) for image in catalogue.images)
    assert red[51, [5, 68]] == pytest.approx(np.array([[255, 255, 255], [255, 0, 0]]), abs=4), "padded"
    assert clear.min() > 250


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", ";").replace("tall; thin", "tall, thin"),
        CLEAN.replace(",", "\t").replace("tall\t thin", "tall, thin"),
        CLEAN.upper(),
        CLEAN.replace("è", "e\u0300"),
        "Spring range,,,\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("a.png", "photos\\a.png"),
        "".join(np.array(CLEAN.splitlines(keepends=True))[[0, 3, 1, 2]]),
    ],
)
def test_as_people_save_it(read, saved):
    assert fingerprint(read(saved)) == fingerprint(read(CLEAN))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "header row"),
        (CLEAN.replace("image", "photo"), "header row"),
        ("image,shape\n", "0 items"),
        ("image,product\na.png,1\n", "0 attributes"),
        (CLEAN.replace("b.png", "z.png"), "line 3: .* no files named 'z.png'"),
        (CLEAN.replace("b.png", "A.PNG"), "line 3: the image photos/a.png is listed twice"),
        (CLEAN.replace('"', ""), "line 3: 5 cells"),
        (CLEAN[:-8], "line 4: 1 cells"),
        (CLEAN.replace("glaze", "Shape"), "column shape twice"),
        (CLEAN.replace("c.png", "items.csv"), "cannot be read as an image"),
        ("image,price\n" + "".join(f"a.png,{n}\n" for n in range(99)), "price has 99 different values"),
    ],
)
def test_bad_input_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_files_of_one_name_need_their_folder(read, tmp_path):
    (tmp_path / "old").mkdir()
    Image.new("RGB", (9, 9)).save(tmp_path / "old" / "a.png")
    with pytest.raises(InputError, match="2 files named"):
        read(CLEAN)
    assert read(CLEAN.replace("a.png", "old/a.png")).ids[0] == "old/a.png"
