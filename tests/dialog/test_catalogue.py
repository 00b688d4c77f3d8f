import io

import numpy as np
import pytest
from PIL import Image

from lib.dialog.catalogue import fifths_by_product, read_catalogue, split_by_image
from lib.errors import InputError
from lib.runs.fingerprint import fingerprint

CLEAN = 'image,product,glaze,shape\na.png,007,crème,mug\nb.png,007,NA,"tall, thin"\nc.png,,,mug\n'


def test_the_split_has_the_papers_size_and_smaller_ones_stay_on_their_side():
    (train, test), (few_train, few_test) = (
        split_by_image(50_024, n, np.random.default_rng(0)) for n in (10**6, 1000)
    )
    assert (len(train), len(test), len(few_train), len(few_test)) == (40_020, 10_004, 800, 200)
    assert not set(train) & set(test)
    assert set(few_train) < set(train)
    assert set(few_test) < set(test)


def test_the_colours_of_a_product_stay_together():
    fifths = fifths_by_product(np.arange(300) // 3, np.random.default_rng(0))
    assert np.bincount(fifths).tolist() == [60] * 5
    assert (fifths.reshape(100, 3) == fifths[::3, None]).all()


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
        CLEAN.replace("a.png", "C:\\Users\\me\\Photos\\a.png"),
        CLEAN.replace("a.png", "https://cdn.example.com/f/a.png?v=17"),
        CLEAN.replace(".png", ""),
        CLEAN.replace(".png", "").replace("image", "ID"),
        CLEAN.replace("image", "Image_URL"),
        "".join(np.array(CLEAN.splitlines(keepends=True))[[0, 3, 1, 2]]),
    ],
)
def test_as_people_save_it(read, saved):
    assert fingerprint(read(saved)) == fingerprint(read(CLEAN))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "header row"),
        (CLEAN.replace("image", "snapshot"), "header row"),
        ("image,shape\n", "0 items"),
        ("image,product\na.png,1\n", "0 attributes"),
        (CLEAN.replace("b.png", "z.png"), "line 3: no files named 'z.png'"),
        (CLEAN.replace("b.png", "A.PNG"), "line 3: the image photos/a.png is listed twice"),
        (CLEAN.replace('"', ""), "line 3 has 5 cells"),
        (CLEAN[:-8], "line 4 has fewer cells"),
        (CLEAN.replace("glaze", "Shape"), "column shape twice"),
        (CLEAN.replace("c.png", "items.csv"), "cannot be read as an image"),
        ("image,price\n" + "".join(f"a.png,{n}\n" for n in range(99)), r"0 attributes.*price \(99 values"),
        (
            CLEAN.replace("b.png", "y.png").replace("c.png", "z.png"),
            "'y.png'; line 4: no files named 'z.png'",
        ),
        (CLEAN.replace("a.png", "autumn/a.png"), "line 2: no files named 'autumn/a.png'"),
        (CLEAN.replace('"', "").replace(", thin", "").replace("NA", '"NA'), "line 3 has a misplaced quote"),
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


def test_signs_stay_as_typed_and_their_forms_are_one_label(read):
    catalogue = read("image,finish\na.png,Teflon™\nb.png,ｍａｔｔｅ\nc.png,matte\n")
    assert catalogue.attributes.values == (("matte", "teflon™"),)


def test_a_shops_export_gives_a_products_rows_its_description(read):
    header, address = "Handle,Type,Option1 Value,Image Src\n", "https://cdn.example.com/"
    catalogue = read(f"{header}mug,Cup,Red,{address}a.png?v=1\nmug,,Blue,{address}b.png\nmug,,Green,\n")
    assert catalogue.products.tolist() == ["mug", "mug"]
    assert list(map(catalogue.attributes.describe, catalogue.labels)) == ["red, cup", "blue, cup"]


def test_in_any_other_table_a_handle_is_an_attribute(read):
    assert read("image,handle\na.png,yes\nb.png,no\n").attributes.names == ("handle",)


def test_free_text_is_set_aside_with_a_note(read, tmp_path):
    for number in range(70):
        Image.new("RGB", (9, 9)).save(tmp_path / f"{number}.png")
    with pytest.warns(UserWarning, match=r"set aside.*blurb \(70 values"):
        catalogue = read("image,blurb,shape\n" + "".join(f"{n}.png,Mug no. {n},mug\n" for n in range(70)))
    assert (len(catalogue), catalogue.attributes.names) == (70, ("shape",))


@pytest.mark.parametrize(
    ("name", "grey"),
    [("deep.png", np.uint16(32_896)), ("deep.tiff", np.int32(32_896)), ("deep.tiff", np.float32(0.5))],
)
def test_a_deep_grey_image_keeps_its_grey(read, tmp_path, name, grey):
    Image.fromarray(np.full((600, 800), grey)).save(tmp_path / name)
    (image,) = read(f"image,shape\n{name},mug\n").images
    assert np.array(Image.open(io.BytesIO(image))).mean() == pytest.approx(128, abs=1)
