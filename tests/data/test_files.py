"""Files as people save them give the same data as a clean one, or a message that names the cause."""

import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from fairbench import InputError
from fairbench.data.files import limits
from fairbench.data.files.delimited import decode
from fairbench.data.loader import load
from fairbench.data.source import Source
from helpers import LOANS, loans

FRAME = loans(120)
CLEAN = FRAME.to_csv(index=False)
EUROPEAN = FRAME.to_csv(index=False, sep=";", decimal=",")
HEADER, *ROWS = CLEAN.splitlines()


def read(path, **options):
    return load(Source.of_file(path, LOANS | options).card())


def shouting(frame):
    frame = frame.rename(columns=str.upper)
    frame.loc[1::2, ["SEX", "STATUS", "CITY"]] = frame.loc[1::2, ["SEX", "STATUS", "CITY"]].map(str.upper)
    return frame


SAVED_AS = {
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "windows.csv": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "unicode.txt": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "mac.csv": CLEAN.replace("\n", "\r").encode(),
    "spaces.csv": CLEAN.replace(",", " , ").encode(),
    "case.csv": shouting(FRAME).to_csv(index=False).encode(),
    "empty-rows.csv": "\n".join([HEADER, "", *ROWS[:9], ",,,,,", *ROWS[9:], "", ""]).encode(),
    "title.csv": f"Loans, by status and sex\n\nExported 31.12.2026\n{EUROPEAN}".encode(),
    "joined.csv": "\n".join([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]).encode(),
    "index.csv": FRAME.to_csv().encode(),
    "money.csv": FRAME.assign(income=FRAME.income.map("${:,.2f}".format)).to_csv(index=False).encode(),
    "loans.tsv.gz": gzip.compress(CLEAN.replace(",", "\t").encode()),
    "loans.csv.xz": lzma.compress(CLEAN.encode()),
}


def assert_same_as_clean(found):
    clean = load(Source(options={"name": "clean", **LOANS}).card(), FRAME)
    np.testing.assert_array_equal(found.dataset.features.numbers, FRAME[["income", "debt ratio", "age"]])
    assert found.summary.fingerprint == clean.summary.fingerprint
    assert found.schema.categories.popitem()[1] == ["köln", "málaga", "são paulo"]


@pytest.mark.parametrize("name", SAVED_AS)
def test_text_files(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED_AS[name])
    assert_same_as_clean(read(tmp_path / name))


def test_parquet_zip_and_a_workbook_with_a_cover_sheet(tmp_path):
    FRAME.to_parquet(tmp_path / "loans.parquet")
    with zipfile.ZipFile(tmp_path / "loans.zip", "w") as archive:
        archive.writestr("loans.csv", CLEAN)
    with pd.ExcelWriter(tmp_path / "loans.xlsx") as book:
        pd.DataFrame({"About": ["Our loans"]}).to_excel(book, sheet_name="Cover")
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
    for name in ("loans.parquet", "loans.zip", "loans.xlsx"):
        assert_same_as_clean(read(tmp_path / name))


def test_two_sheets_with_the_columns_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "loans.xlsx") as book:
        loans(50).to_excel(book, sheet_name="2025", index=False)
        FRAME.to_excel(book, sheet_name="2026", index=False)
    with pytest.raises(InputError, match="2025, 2026.*--sheet"):
        read(tmp_path / "loans.xlsx")
    assert_same_as_clean(read(tmp_path / "loans.xlsx", sheet="2026"))


def test_a_doubtful_separator_is_settled_by_the_file_or_by_the_user(tmp_path):
    amounts = [f"1.{100 + row}" for row in range(0, 360, 3)]
    path = tmp_path / "loans.csv"
    FRAME.assign(amount=amounts).to_csv(path, index=False, sep=";", decimal=",")
    assert read(path).dataset.features.numbers[0, -1] == 1100
    FRAME[["age", "sex", "status"]].assign(amount=amounts).to_csv(path, index=False, sep=";")
    with pytest.raises(InputError, match="'amount', '1.100'.*--decimal"):
        read(path)
    assert read(path, decimal=".").dataset.features.numbers[0, -1] == 1.1


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.csv", b"", "is empty"),
        ("blank.csv", b"\n\n", "is empty"),
        ("header.csv", HEADER.encode(), "no rows"),
        ("cut.csv", CLEAN[:-18].encode(), "line 121.*cut off"),
        ("quote.csv", f'{CLEAN}1,2,3,"Köln'.encode(), "quotation mark"),
        ("cut.csv.gz", gzip.compress(CLEAN.encode())[:-40], "cut off or damaged"),
        ("cut.parquet", FRAME.to_parquet()[:-40], "cut off or damaged"),
        ("cut.xlsx", b"PK\x03\x04 and no more", "cut off or damaged"),
        ("nul.csv", CLEAN.replace("Köln", "K\0ln").encode(), "damaged"),
        ("slip.csv", "\n".join([HEADER, "about " + ROWS[0], *ROWS[1:]]).encode(), "'income'.*'about"),
        ("units.csv", "\n".join([HEADER, "$" + ROWS[0], "€" + ROWS[1], *ROWS[2:]]).encode(), "mixes units"),
        ("twins.csv", CLEAN.replace("city", "SEX").encode(), "2 different columns are named 'sex'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


@pytest.mark.parametrize(("limit", "unit"), [("MAX_BYTES", "bytes"), ("MAX_ROWS", "rows"), ("MAX_COLUMNS", "columns")])
def test_limits_on_size(loans_csv, monkeypatch, limit, unit):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(InputError, match=f"more than 5 {unit}"):
        read(loans_csv)


@given(st.text("aéèüßñçøÅ€’–ÃÂ©", min_size=1, max_size=6), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
def test_short_accented_text_is_decoded_as_it_was_written(word, encoding):
    text = f"name\n{word}\nKöln\n"
    assert decode("a.csv", text.encode(encoding), None) == text


def test_bytes_of_no_likely_encoding_are_refused():
    with pytest.raises(InputError, match="not text in UTF-8.*--encoding"):
        decode("a.csv", "name\nGrün, Müller, Köln".encode("cp850"), None)
