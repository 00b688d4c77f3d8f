import pytest

pytestmark = pytest.mark.benchmark
BUILD = "jupyter-book build book -W"


def test_the_demo_book_from_nothing_and_again(both_versions, timed):
    old, new = both_versions("cold demo build", BUILD, "quick")
    assert [len(list(folder.glob("_build/html/chapters/*.html"))) for folder in (old, new)] == [7, 7]
    variables = {"PYTHONPATH": str(new), "RECBOOK_CACHE": f"{new}-cache", "RECBOOK_PROFILE": "quick"}
    seconds, memory = timed(BUILD, new, **variables)
    print(f"demo build, unchanged: {seconds:.0f} s, {memory:.1f} GB")


def test_make_test(both_versions):
    command = "make test BIN=$(dirname $(command -v pytest)) SETUP= PYTEST_ADDOPTS=--junitxml=tests.xml"
    old, new = (
        (folder / "tests.xml").read_text().count("<testcase ")
        for folder in both_versions("make test", command, "smoke")
    )
    assert new >= old > 0
