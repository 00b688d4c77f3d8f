"""The table reader, against Python's csv module and on files as people save them."""

import csv
import gzip
import io
import random
import subprocess
import sys
import zipfile

import pandas as pd
import pytest

from lib import delimited, tables
from lib.errors import InputError
from lib.tables import open_table
from lib.text import read_text

NAMES = ["who", "what", "note"]
ROWS = [["1", "Gift card €25", ""], ["2", "Crème™ brûlée®", "x"], ["007", "NA", "a, b"]]
CLEAN = 'who,what,note\n1,Gift card €25,\n2,Crème™ brûlée®,x\n007,NA,"a, b"\n'


@pytest.fixture
def read(tmp_path):
    def read(content, places=None, **limit):
        (tmp_path / "t[1].dat").write_bytes(content if isinstance(content, bytes) else content.encode())
        with open_table(tmp_path / "t[1].dat", NAMES.__contains__) as table:
            return table, table.read(places or range(len(table.names)), **limit)

    return read


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(**sheets):
    with pd.ExcelWriter(content := io.BytesIO(), engine="openpyxl") as writer:
        for name, rows in sheets.items():
            pd.DataFrame(rows).to_excel(writer, sheet_name=name, header=False, index=False)
    return content.getvalue()


SAVED = {
    "UTF-8": CLEAN,
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "old Mac": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", ", ").replace("a,  b", "a, b").replace("NA", '"NA"'),
    "bars": CLEAN.replace(",", "|").replace("a| b", "a, b"),
    "title": 'Export, all of it, by day\n"2026"\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "more empty cells": CLEAN.replace("x\n", "x,,\n"),
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "zip": zipped({"logs/a.csv": CLEAN, "__MACOSX/logs/._a.csv": "junk"}),
    "Parquet": pd.DataFrame(ROWS, columns=NAMES).to_parquet(),
    "Excel": workbook(about=[["Made in May"]], log=[["Export", "", ""], NAMES, [1, *ROWS[0][1:]], *ROWS[1:]]),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_it_was_saved_a_table_has_the_same_cells(read, way):
    table, cells = read(SAVED[way])
    assert (table.names, cells.text.to_numpy().tolist()) == (NAMES, ROWS)


@pytest.mark.parametrize("word", ["€25", "Mug™", "№ 5", "é", "NESCAFÉ®", "à", "Ærø", "日本"])
def test_valid_utf_8_is_never_taken_for_another_encoding(read, tmp_path, word):
    text = "who,what\n" + "1,plain\n" * 20_000 + f"2,{word}\n1,plain\n"
    assert read(text)[1].text[1].iloc[-2] == word
    assert read_text(tmp_path / "t[1].dat", 10**6) == read_text_of(text.encode("utf-16"), tmp_path)


def read_text_of(content, folder):
    (folder / "other").write_bytes(content)
    return read_text(folder / "other", 10**6)


def test_a_broken_character_spoils_no_other_cell(read):
    content = "who,what,note\n1,café,".encode() + b"cut \xc3\n" + "2,café,\n3,thé,\n".encode()
    assert read(content, [1])[1].text[1].tolist() == ["café", "café", "thé"]
    assert read("who,what\n1,café\n2,th".encode() + b"\xc3")[1].text[1].iloc[0] == "café"


@pytest.mark.parametrize("seed", range(20))
def test_cells_and_lines_equal_those_of_the_csv_module(read, monkeypatch, seed):
    monkeypatch.setattr(delimited, "BLOCK", 64)
    rng = random.Random(seed)
    pieces = ["a", "é", '"', "7", "x y", "p, q", "\n", ";"]
    rows = [
        [
            f"r{number}",
            *("<" + "".join(rng.choices(pieces, k=3)) + ">" for _ in range(rng.choice([1, 2, 2, 2]))),
        ]
        for number in range(60)
    ]
    writer = csv.writer(text := io.StringIO(), quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
    writer.writerows([NAMES, *rows])
    cells = read(text.getvalue())[1].text
    assert [[cell for cell in row if cell is not pd.NA] for row in cells.to_numpy()] == rows
    lines = text.getvalue().replace('"', "").split("\n")
    assert [lines[line - 1].partition(",")[0] for line in cells.index] == [row[0] for row in rows]


def test_quotes_within_a_cell_stay_and_a_long_cell_is_read(read):
    text = f'who\twhat\tnote\n1\t"Classic" pizza\t{"x" * 200_000}\n2\tPan 12"\t"{"y" * 200_000}"\t\n'
    assert read(text, [1])[1].text[1].tolist() == ['"Classic" pizza', 'Pan 12"']


def test_prose_over_several_lines_is_one_cell(read):
    note = "Soft, warm, light.\nRed, green, blue.\nS,M,L"
    assert read(f'who,what,note\n1,a,"{note}"\n2,b,\n')[1].text[2].to_dict() == {2: note, 5: ""}


@pytest.mark.parametrize("between", [0, 1, 500, 400_000])
@pytest.mark.parametrize("closing", ['9,b,Pan 12"\n', '9,b",c\n', "9,b,c\n"])
def test_a_stray_quote_that_swallows_rows_is_refused_with_its_line(read, between, closing):
    text = 'Title\nwho,what,note\n\n1,a,"two\nlines"\n2,a,"Classic\n' + "3,abc,defgh\n" * between + closing
    with pytest.raises(InputError, match="line 6 has a misplaced quote"):
        read(text + "4,a,b\n" * bool(between), [0, 1])


@pytest.mark.parametrize(
    ("text", "names", "has_header"),
    [
        ("id,type,sku\n10,what,5\n11,what,6\n", ["id", "type", "sku"], True),
        ("id,type,sku\ns1,what,p5\ns2,what,p6\n", ["id", "type", "sku"], True),
        (",id,sku\n0,s1,p5\n1,s2,p6\n", ["", "id", "sku"], True),
        ("Export;;\nid;type;sku\n1;a,b;5\n2;c;6\n", ["id", "type", "sku"], True),
        ("10,5,pv\n11,6,buy\n", ["1", "2", "3"], False),
        ("\ufeffs1,p5,pv\ns2,p6,pv\n", ["1", "2", "3"], False),
    ],
)
def test_a_row_of_data_is_never_the_header(read, text, names, has_header):
    table, cells = read(text)
    assert (table.names, table.has_header, len(cells.text)) == (names, has_header, 2)
    assert "\ufeff" not in cells.text.iloc[0, 0]


def test_long_ids_in_parquet_stay_exact_beside_a_gap(read):
    ids = pd.DataFrame({"who": pd.array([2**62 + 1, None], "Int64"), "what": [12.0, 7.0]})
    assert read(ids.to_parquet())[1].text.to_numpy().tolist() == [[str(2**62 + 1), "12"], ["", "7"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "4,a,b,c\n", "line 5 has 4 cells, but the header has 3"),
        ('{"who": 1, "events": [{"what": 5}]}\n', "JSON"),
        ("who,what\n1,thé\n2,crème\n".encode() + b"3,caf\xe9\n4,x\n", "mixes UTF-8 with another encoding"),
        (b"\xd0\xcf\x11\xe0" + bytes(50), "not plain text"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "zip of 2 files.*a.csv, b.csv"),
        (zipped({"a.csv": CLEAN})[:-30], "damaged zip"),
        (gzip.compress(CLEAN.encode() * 9999)[:-30], "damaged gzip"),
        (SAVED["Parquet"][:-30], "damaged Parquet"),
        (zipped({"xl/workbook.xml": "junk"}), "damaged Excel"),
        (workbook(may=[NAMES, *ROWS], june=[NAMES, *ROWS]), "'may', 'june'"),
        (pd.DataFrame({"who": [[1, 2]]}).to_parquet(), "'who' holds lists"),
    ],
    ids=range(11),
)
def test_a_bad_file_gets_one_message_with_its_name(read, content, message):
    with pytest.raises(InputError, match=rf"t\[1\]\.dat: .*{message}"):
        read(content)


@pytest.mark.parametrize("way", ["UTF-8", "Parquet", "Excel"])
def test_too_many_rows_are_refused(read, way):
    with pytest.raises(InputError, match="more rows than the limit of 2"):
        read(SAVED[way], max_rows=2)


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"a.csv": content})])
def test_a_small_file_that_unpacks_to_too_much_is_refused(read, monkeypatch, pack):
    for module in (delimited, tables):
        monkeypatch.setattr(module, "MAX_BYTES", 10**6)
    with pytest.raises(InputError, match="unpacks to more than the limit of 1 MB"):
        read(pack(b"who,what\n" + b"1,2\n" * 300_000))


@pytest.mark.slow
def test_memory_does_not_grow_with_the_columns_that_are_not_read(tmp_path):
    code = """import resource, sys, pathlib
from lib.tables import open_table
with open_table(pathlib.Path(sys.argv[1]), bool) as table:
    print(len(table.read([0, 1]).text), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"""

    def peak(width):
        with gzip.open(tmp_path / "wide.gz", "wb", compresslevel=1) as file:
            file.write(b"who,what,note\n")
            for _ in range(100):
                file.write(f"1,é,{'x' * width}\n".encode() * 1000)
        rows, size = subprocess.check_output([sys.executable, "-c", code, tmp_path / "wide.gz"]).split()
        assert int(rows) == 100_000
        return int(size)

    assert peak(8000) < 1.25 * peak(2000), "800 MB against 200 MB"
