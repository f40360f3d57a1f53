"""Small files that were once read wrongly, each with the right result."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import psutil
import pyarrow
import pyarrow.parquet
import pytest

from fairbench import InputError
from fairbench.data.files import limits
from helpers import loans, read

FRAME = loans(300)
PLAIN = FRAME[["age", "sex", "status"]]
RNG = np.random.default_rng(1)


@pytest.fixture(autouse=True)
def fresh_draws():
    """Otherwise a test's data would depend on which tests its worker had run before."""
    RNG.bit_generator.state = np.random.default_rng(1).bit_generator.state


def saved(frame, path, **options):
    frame.to_csv(path, index=False, **options)
    return path


def sizes(loaded):
    return {group.name: group.rows for group in loaded.summary.groups}


@pytest.mark.parametrize(
    ("amounts", "sep"), [(["1.307", "950"], "\t"), (["1.307", "950"], ","), (["€1.307", "€2.400"], ",")]
)
def test_a_point_that_may_separate_thousands_is_asked_about(tmp_path, amounts, sep):
    path = saved(PLAIN.assign(amount=amounts * 150), tmp_path / "a.txt", sep=sep)
    with pytest.raises(InputError, match="'1.307'.*--decimal"):
        read(path)
    assert read(path, decimal=",").dataset.features.numbers[0, 1] == 1307


@pytest.mark.parametrize(("amounts", "first"), [(["$18,388", "$950"], 18388), (["1.307", "2.400"], 1.307)])
def test_a_comma_separated_file_needs_no_decimal_option(tmp_path, amounts, first):
    path = saved(PLAIN.assign(amount=amounts * 150), tmp_path / "a.csv")
    assert read(path).dataset.features.numbers[0, 1] == first


def test_a_merge_of_codes_that_two_columns_share_must_name_its_column():
    frame = FRAME.assign(sex=[1, 2] * 150, race=[1, 2, 3] * 100)
    with pytest.raises(InputError, match="ambiguous.*'race:Other=1,2'"):
        read(frame, protected=["sex", "race"], merge={"Other": [1, 2]})
    found = read(frame, protected=["sex", "race"], merge={"race:Other": [1, 2]})
    assert sizes(found) == {"1 & Other": 100, "2 & Other": 100, "1 & 3": 50, "2 & 3": 50}


def test_intersections_with_one_name_stay_apart():
    frame = FRAME.assign(a=["p & q", "p", "R & D"] * 100, b=["r", "q & r", "r"] * 100)
    assert sizes(read(frame, protected=["a", "b"])) == {'"p & q" & r': 100, 'p & "q & r"': 100, "R & D & r": 100}


def test_a_group_named_like_a_missing_value_can_be_kept():
    frame = FRAME.assign(sex=["NA", "W", "B"] * 100, age=FRAME.age.astype(object).mask(FRAME.index < 4, "NA"))
    assert "keep it with --not-missing='NA'" in read(frame).summary.notes[0]
    kept = read(frame, not_missing=["NA"])
    assert sizes(kept)["NA"] == 100 and np.isnan(kept.dataset.features.numbers[:, 2]).sum() == 4
    assert sizes(read(frame, merge={"Native": ["NA"]}))["Native"] == 100


@pytest.mark.parametrize("positive", ["+", "-"])
def test_a_minus_beside_a_plus_is_a_label(positive):
    frame = FRAME.assign(status=["+", "-", "-"] * 100, rhesus=["+", "-"] * 150)
    found = read(frame, positive=positive)
    assert found.dataset.y.sum() == (100 if positive == "+" else 200)
    assert found.schema.categories["rhesus"] == ["+", "-"]


@pytest.mark.parametrize("code", [8888, 999, -7, -9])
def test_likely_codes_are_pointed_out_with_an_option_that_works(code):
    frame = FRAME.assign(age=FRAME.age.mask(FRAME.index < 9, code), change=RNG.integers(-9, 10, 300))
    options = {"protected": "age", "cut": {"age": [61]}}
    (note,) = read(frame, **options).summary.notes
    assert f"--missing 'age={code}'" in note
    mended = read(frame, **options, missing=[f"age={code}"])
    assert mended.summary.rows == 291 and not np.isnan(mended.dataset.features.numbers).any()


def test_one_message_names_every_column_that_needs_attention():
    def slipped(text):
        return pd.Series(RNG.integers(100, 140, 300), dtype=object).mask(FRAME.index < 3, text)

    with pytest.raises(InputError) as caught:
        read(FRAME.assign(dti=slipped(">60%"), units=slipped("5-24")), protected="age", target="city", positive="Köln")
    for name in ("'dti'", "'units'", "'age' is continuous", "'city' must hold two"):
        assert name in str(caught.value)
    with pytest.raises(InputError, match="'incme'.*'sx'|'sx'.*'incme'"):
        read(FRAME, drop=["incme"], protected="sx")


def test_keep_says_that_it_sees_recoded_values():
    frame = FRAME.assign(status=[1, 2, 3] * 100)
    recode = {"status": {"1": "repaid", "2": "repaid", "3": "default"}}
    with pytest.raises(InputError, match="keep.status lists '1', '2', '3', as in the file.*'repaid' \\(200\\)"):
        read(frame, recode=recode, keep={"status": [1, 2, 3]})


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"positive": ">=40"}, FRAME.age >= 40),
        ({"positive": "age < 40"}, FRAME.age < 40),
        ({"positive": ">40", "cut": {"age": [40]}}, FRAME.age > 40),
        ({"positive": "age <= 40", "cut": {"age": [40]}}, FRAME.age <= 40),
    ],
)
def test_a_numeric_target_can_be_cut(options, expected):
    found = read(FRAME, target="age", favourable=options["positive"], **options)
    assert (found.dataset.y == expected).all() and found.summary.favourable == 1
    assert "age" not in found.schema.names


def test_stata_and_arff_equal_the_table(tmp_path):
    frame = FRAME.rename(columns={"debt ratio": "debt"})
    frame.astype({"sex": "category"}).to_stata(tmp_path / "a.dta", write_index=False, version=118)
    header = [
        "% loans",
        "@relation loans",
        *(f"@attribute {name} numeric" for name in ("income", "debt", "age")),
        "@attribute city {Köln,Málaga,'São Paulo'}",
        "@attribute sex {female,male}",
        "@attribute status {default,repaid}",
        "@data",
    ]
    rows = frame.to_csv(index=False, header=False).replace("São Paulo", "'São Paulo'")
    (tmp_path / "a.arff").write_text("\n".join([*header, rows]))
    (tmp_path / "a.arff.gz").write_bytes(gzip.compress((tmp_path / "a.arff").read_bytes()))
    for name in ("a.dta", "a.arff", "a.arff.gz"):
        found = read(tmp_path / name)
        assert (found.summary.fingerprint, found.schema) == (read(frame).summary.fingerprint, read(frame).schema)


@pytest.mark.parametrize("quote", ["'", '"'])
@pytest.mark.parametrize("comma", [",", ", "])
def test_an_arff_file_may_quote_any_value_in_any_row(tmp_path, quote, comma):
    frame = PLAIN.assign(city=["Oslo"] * 100 + ["São Paulo, SP", "Köln"] * 100, opened="2024-01-31", remark="none")
    header = [
        "@relation loans",
        "@attribute age numeric",
        "@attribute sex {female,male}",
        "@attribute status {default,repaid}",
        f"@attribute city {{Oslo,Köln,{quote}São Paulo, SP{quote}}}",
        '@attribute opened DATE "yyyy-MM-dd"',
        "@attribute remark string",
        "@data",
    ]
    rows = [comma.join(f"{quote}{v}{quote}" if " " in v else v for v in row) for row in frame.astype(str).to_numpy()]
    (tmp_path / "a.arff").write_text("\n".join([*header, *rows]))
    found = read(tmp_path / "a.arff")
    assert (found.summary.fingerprint, found.schema) == (read(frame).summary.fingerprint, read(frame).schema)
    (tmp_path / "a.arff").write_text("\n".join([*header, *rows[:5], rows[5].replace("Oslo", "Bergen")]))
    with pytest.raises(InputError, match="Bergen"):
        read(tmp_path / "a.arff")


def test_stata_codes_that_share_a_label_are_one_category(tmp_path):
    labels = {"city": {1: "Oslo", 2: "other", 3: "other"}}
    PLAIN.assign(city=[1, 2, 3, 4] * 75).to_stata(tmp_path / "a.dta", write_index=False, value_labels=labels)
    found, expected = read(tmp_path / "a.dta"), read(PLAIN.assign(city=["Oslo", "other", "other", "4"] * 75))
    assert (found.summary.fingerprint, found.schema) == (expected.summary.fingerprint, expected.schema)


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.sav", "SPSS"), ("a.sas7bdat", "SAS"), ("a.RData", "an R file"), ("a.dta", "Stata"), ("a.arff", "ARFF")],
)
def test_other_formats_are_named(tmp_path, name, message):
    (tmp_path / name).write_bytes(b"$FL2 not text at all" * 20)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp850", "mac_roman"])
def test_a_declared_encoding_is_used_as_it_is(tmp_path, encoding):
    found = read(saved(FRAME, tmp_path / "a.csv", encoding=encoding), encoding=encoding)
    assert found.schema.categories["city"] == ["köln", "málaga", "são paulo"]


def test_a_long_field_is_read_and_a_bad_line_is_named(tmp_path):
    frame = FRAME.assign(remark=["x" * 200_000, 'a 5" disk,\nand more', *map(str, FRAME.income[2:].map("n{}".format))])
    assert read(saved(frame, tmp_path / "a.csv")).summary.fingerprint == read(FRAME).summary.fingerprint
    lines = FRAME.to_csv(index=False).splitlines()
    for bad, message in ((lines[200] + ",7", "line 201: 7 fields"), ('"' + lines[200], "line 201: .*quotation mark")):
        (tmp_path / "a.csv").write_text("\n".join([*lines[:200], bad, *lines[201:]]))
        with pytest.raises(InputError, match=message):
            read(tmp_path / "a.csv")


def test_a_zip_of_several_tables_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("README.txt", "__MACOSX/._2025.csv", "2025.csv"):
            archive.writestr(name, FRAME.to_csv(index=False) if name == "2025.csv" else "no table")
    assert read(tmp_path / "a.zip").summary.rows == 300
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("2026.csv", FRAME.to_csv(index=False))
    with pytest.raises(InputError, match="holds 2025.csv, 2026.csv"):
        read(tmp_path / "a.zip")


def rows_or_refusal(path, **options):
    """Whichever it is, this process must not grow."""
    before = psutil.Process().memory_info().rss
    try:
        found = str(read(path, **options).summary.rows)
    except InputError as error:
        found = str(error)
    assert psutil.Process().memory_info().rss < before + 500 * 2**20
    return found


def test_a_small_parquet_file_cannot_fill_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MEMORY", 1.5 * 2**30)
    rows = pyarrow.Table.from_pandas(pd.concat([PLAIN] * 1000), preserve_index=False)
    remark = pyarrow.DictionaryArray.from_arrays(np.zeros(len(rows), dtype=np.int32), ["x" * 20_000])
    pyarrow.parquet.write_table(rows.append_column("remark", remark), tmp_path / "a.parquet", store_schema=False)
    assert rows_or_refusal(tmp_path / "a.parquet") == "300000"

    part = rows[:1000].append_column("remark", pyarrow.array(["x" * 20_000] * 1000))
    delta = {"use_dictionary": False, "column_encoding": {"remark": "DELTA_BYTE_ARRAY"}}
    with pyarrow.parquet.ParquetWriter(tmp_path / "b.parquet", part.schema, **delta) as writer:
        for _ in range(100):
            writer.write_table(part)
    assert "within 1.5 GiB of memory" in rows_or_refusal(tmp_path / "b.parquet", drop=["remark"])


@pytest.mark.parametrize(
    ("sheet", "stray", "expected"),
    [
        ("Notes", "XFD1048576", "300"),
        ("Data", "Z1048576", "reaches to column 26 and row 1,048,576"),
        ("Data", "XFD1048576", "limit exceeded"),
    ],
)
def test_a_stray_cell_cannot_fill_the_memory(tmp_path, sheet, stray, expected):
    FRAME.to_excel(content := io.BytesIO(), sheet_name="Data", index=False)
    book = openpyxl.load_workbook(content)
    book.create_sheet("Notes")["A1"] = "about"
    book[sheet][stray] = "x"
    book.save(tmp_path / "a.xlsx")
    assert expected in rows_or_refusal(tmp_path / "a.xlsx")


def customers(**changes):
    return pd.concat([loans(150).assign(customer=[f"C{row:04}" for row in range(150)], **changes)] * 3)


@pytest.mark.parametrize("options", [{}, {"drop": ["customer"]}, {"person": "customer"}])
def test_a_repeating_identifier_keeps_persons_together_and_is_no_feature(options):
    found = read(customers().assign(amount=RNG.random(450)), **options)
    assert found.dataset.persons.tolist() == list(range(150)) * 3
    assert "customer" not in found.schema.names and "same customer" in found.summary.notes[0]


def test_persons_are_found_without_a_telling_name_and_from_copies():
    varied = customers().rename(columns={"customer": "x7"}).assign(income=RNG.random(450), **{"debt ratio": 1})
    assert read(varied).dataset.persons.max() == 149 and "x7" not in read(varied).schema.names
    coarse = customers(income=RNG.integers(6, size=150), **{"debt ratio": RNG.integers(6, size=150)})
    assert "copies" in read(coarse.drop(columns="customer")).summary.notes[0]
    assert read(customers(), person="none").dataset.persons is None


def test_rows_that_are_alike_by_chance_are_not_persons():
    frame = loans(5000).assign(zip=[f"Z{code}" for code in RNG.integers(300, size=5000)])
    assert read(frame[["age", "city", "sex", "status"]]).dataset.persons is None
    assert read(frame.drop(columns=["income", "debt ratio"])).dataset.persons is None


def test_features_that_copy_the_group_are_found():
    female = FRAME.sex == "female"
    frame = FRAME.assign(
        code=np.where(female, 2, 1), title=np.where(female, "Ms", "Mr"), height=RNG.normal(170 - 12 * female, 7)
    )
    assert read(frame).summary.copies == ["code", "title"]
    assert read(frame, protected=["sex", "city"]).summary.copies == ["code", "title"]
    assert read(FRAME.assign(born=2026 - FRAME.age), protected="age", cut={"age": [40]}).summary.copies == ["born"]


MONTHS = pd.Series(pd.date_range("2019-01-01", periods=30, freq="MS").repeat(10))


@pytest.mark.parametrize("as_numbers", [False, True])
@pytest.mark.parametrize("form", ["%m.%Y", "%m%Y", "%m/%Y", "%Y%m", "%Y.%m", "%Y-%m", "%Y%m%d", "%YM%m"])
def test_test_from_takes_the_later_months_however_they_are_written(form, as_numbers):
    months = MONTHS.dt.strftime(form)
    if as_numbers and months.str.fullmatch(r"[\d.]+").all():  # as a spreadsheet stores them
        months = months.astype(float)
    found = read(FRAME.assign(month=months), test_from={"month": pd.Timestamp("2020-07-01").strftime(form)})
    assert found.dataset.shifted.tolist() == MONTHS.ge("2020-07-01").tolist()


@pytest.mark.parametrize(
    "write",
    [
        lambda day: f"{day:%d%m%Y}",
        lambda day: f"{day:%m.%y}",
        lambda day: f"{day.year}.{day.month}",
        lambda day: f"{day.year}{day.month}",
        lambda day: f"{day.quarter}Q{day.year}",
        lambda day: f"{day.year} {'spring' if day.month < 7 else 'autumn'}",
    ],
)
def test_test_from_refuses_times_whose_order_it_cannot_know(write):
    with pytest.raises(InputError, match="in order with|no plain order"):
        read(FRAME.assign(month=MONTHS.map(write)), test_from={"month": write(pd.Timestamp("2020-07-01"))})
