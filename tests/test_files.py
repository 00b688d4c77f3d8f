import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from lib.errors import InputError
from lib.files import check_replaceable, write_text
from lib.tables import write_table


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_table(pd.DataFrame({"notebook": ["=1+1.ipynb", None], "value": [-1, 2]}), tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text() == "notebook,value\n'=1+1.ipynb,-1\n,2\n"


def test_a_link_is_followed_and_the_files_permissions_stay(tmp_path):
    link, target = tmp_path / "link", tmp_path / "live/rules.csv"
    link.symlink_to(target)
    write_text(link, "first")
    target.chmod(0o600)
    write_text(link, "second")
    assert (link.is_symlink(), target.read_text(), stat.S_IMODE(target.stat().st_mode)) == (
        True,
        "second",
        0o600,
    )


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    check_replaceable(pipe, "rules", lambda names: False)
    with ThreadPoolExecutor() as pool:
        heard = pool.submit(pipe.read_text)
        write_text(pipe, "hello")
        assert (heard.result(), pipe.is_fifo()) == ("hello", True)


def test_a_read_only_file_is_left(tmp_path, monkeypatch):
    (tmp_path / "kept").write_text("old")
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # root may write to any
    with pytest.raises(PermissionError):
        write_text(tmp_path / "kept", "new")
    assert (tmp_path / "kept").read_text() == "old"


@pytest.mark.parametrize(
    ("content", "ours"),
    [
        (b"", True),
        (b"a,b\n1,2\n", True),
        ('"a";"b"\r\n'.encode("utf-8-sig"), True),
        (b"a,b,my notes\n", False),
        (b"Dear diary", False),
        (b"\x89PNG\0", False),
    ],
)
def test_only_a_table_of_the_same_kind_is_replaced(tmp_path, content, ours):
    (tmp_path / "file").write_bytes(content)
    try:
        check_replaceable(tmp_path / "file", "a table of pairs", lambda names: names == ["a", "b"])
    except InputError as error:
        assert not ours and "not a table of pairs" in str(error)
    else:
        assert ours
