import pytest

from lib.errors import InputError
from lib.studies import yelp
from lib.textgen.data import read_own

DISHES, HOSTS = ["Crème brûlée", "Tea", "Soup", "Pie", "Rice"], [f"Chef{n}" for n in range(12)]


def lines(*opinions):
    days = ("Monday", "Friday", "Sunday")
    return [
        f"{d} isn’t {o}, said {h} on {day}!" for d in DISHES for o in opinions for h in HOSTS for day in days
    ]


WANTED, UNWANTED = "\n".join(lines("bad", "dull", "cold")), "\n".join(lines("good", "fresh", "hot"))


@pytest.fixture
def files(tmp_path):
    def write(wanted):
        (tmp_path / "yes.txt").write_bytes(wanted if isinstance(wanted, bytes) else wanted.encode())
        (tmp_path / "no.txt").write_text(UNWANTED, encoding="utf-8")
        return tmp_path / "yes.txt", tmp_path / "no.txt"

    return write


def test_sentences_are_tokenised_and_copies_stay_in_one_part(files):
    corpus = read_own(*files(f"{WANTED}\n{WANTED}"))
    parts = [set(part.positive) for part in (corpus.train, corpus.dev, corpus.test)]
    assert sum(map(len, parts)) == len(set.union(*parts)) == 540
    assert [len(part) / 540 for part in parts] == pytest.approx([0.7, 0.2, 0.1], abs=0.05)
    assert "crème brûlée isn't bad , said chef0 on monday !" in set.union(*parts)


@pytest.mark.parametrize(
    "saved",
    [
        WANTED.replace("\n", "\r\n\r\n  \r\n").encode("utf-8-sig"),
        WANTED.upper(),
        WANTED.encode("cp1252"),
        WANTED.encode("utf-16"),
        WANTED.replace("è", "e\u0300").replace("’", "'"),
        "\n".join(WANTED.splitlines()[::-1]),
    ],
    ids=range(6),
)
def test_as_people_save_it(files, saved):
    assert read_own(*files(saved)) == read_own(*files(WANTED))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "0 different sentences"),
        ("Lovely.\n" * 999, "1 different sentences"),
        (f"Fine.\n{'word ' * 101}\n{WANTED}", "line 2: more words than the limit of 100"),
        (b"PK\x03\x04\0\0\0\x81\x8d\0" * 9, "damaged zip"),
        (UNWANTED, "the same sentences"),
    ],
    ids=range(5),
)
def test_bad_input_is_named(files, content, message):
    with pytest.raises(InputError, match=message):
        read_own(*files(content))


def test_one_file_is_not_enough(files):
    with pytest.raises(InputError, match="give both"):
        yelp.Settings(wanted_file=files(WANTED)[0])


@pytest.mark.slow
def test_the_study_learns_a_readers_own_distinction(files):
    wanted, unwanted = files(WANTED)
    settings = yelp.Settings(
        wanted_file=wanted, unwanted_file=unwanted, methods="vae,reject,best", n_steps=30
    )
    results = yelp.experiment(settings)
    samples = results.samples
    violates = samples["sentence"].str.contains("good|fresh|hot").groupby(samples["method"]).mean()
    assert results.origin.name == "own"
    assert max(violates["reject"], violates["best"]) < 0.15 < 0.3 < violates["vae"]
