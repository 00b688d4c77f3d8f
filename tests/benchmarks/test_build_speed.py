import shutil

import pytest

pytestmark = pytest.mark.benchmark


def test_the_demo_book_from_nothing_and_again(timed, root, tmp_path):
    for name in ("book", "notebooks", "data"):
        shutil.copytree(root / name, tmp_path / name, ignore=shutil.ignore_patterns("chapters"))
    shutil.copy(root / "_config.yml", tmp_path)
    for label in ("cold", "unchanged"):
        seconds, memory = timed(
            "jupyter-book build book -W",
            tmp_path,
            RECBOOK_PROFILE="quick",
            RECBOOK_CACHE=str(tmp_path / "cache"),
        )
        print(f"\ndemo build, {label}: {seconds:.0f} s, {memory:.1f} GB")
    assert len(list(tmp_path.glob("_build/html/chapters/*.html"))) == 7
