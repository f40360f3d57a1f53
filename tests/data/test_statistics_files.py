"""Files of statistics programs, whose values are codes with labels."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata

import fairbench
from fairbench import InputError
from fairbench.data.card import Layout
from fairbench.data.files.reading import read_table
from helpers import LOANS, QUICK, ROOT, cli, loans, read

RNG = np.random.default_rng(0)
CODES = pd.DataFrame(
    {
        "race": RNG.choice([1.0, 2.0, -9.0], 600, p=[0.5, 0.4, 0.1]),
        "covered": RNG.choice([1.0, 2.0, -8.0], 600, p=[0.5, 0.4, 0.1]),
        "age": np.minimum(RNG.integers(18, 100, 600), 90.0),
        "children": RNG.integers(5, size=600).astype(float),
        "wave": RNG.choice([1.0, 2.0], 600),
    }
)
LABELS = {
    "race": {1: "white", 2: "black", -9: "withheld"},
    "covered": {1: "yes", 2: "no", -8: "not sure"},
    "age": {90: "90 or older"},
    "children": {0: "childless"},
    "wave": {1: "2019", 2: "2023"},
}
WRITERS = {".dta": pyreadstat.write_dta, ".sav": pyreadstat.write_sav}


@pytest.fixture(params=WRITERS)
def survey(request, tmp_path):
    path = tmp_path / f"survey{request.param}"
    WRITERS[request.param](CODES, str(path), variable_value_labels=LABELS)
    return path


@pytest.mark.parametrize(("missing", "favourable"), [([-9, -8], "yes"), (["withheld", "not sure"], 1)])
def test_a_value_goes_by_its_code_or_its_label(survey, missing, favourable):
    found = fairbench.audit(survey, protected="race", current="covered", favourable=favourable, missing=missing)
    known = CODES[(CODES.race > 0) & (CODES.covered > 0)]
    expected = (known.covered == 1).groupby(known.race.map(LABELS["race"])).mean()
    assert found.to_frame().set_index("group").favourable_rate.to_dict() == pytest.approx(expected.to_dict())


def test_a_number_stays_one_although_a_value_has_a_label(survey):
    options = {"target": "covered", "positive": 1, "protected": "age", "cut": {"age": [60]}, "missing": [-8]}
    found = read(survey, **options)
    kept = CODES[CODES.covered > 0]
    assert found.schema.numeric == ["age", "children", "wave"] and list(found.schema.categories) == ["race"]
    np.testing.assert_array_equal(found.dataset.features.numbers.T, [kept.age, kept.children, 2015 + 4 * kept.wave])
    assert any("age=90 ('90 or older')" in note for note in found.summary.notes)


def test_a_stata_file_that_ends_in_a_stray_line_end_is_read(tmp_path):
    CODES.to_stata(path := tmp_path / "old.dta", write_index=False, version=114)
    path.write_bytes(path.read_bytes() + b"\n")
    assert read(path, target="wave", positive=1, protected="race").summary.rows == 600


PLAIN = loans(300).rename(columns={"debt ratio": "ratio"}).astype({"age": float})
FOR_R = PLAIN.astype({"city": "category", "sex": object, "status": object})
SAVERS = {
    "a.sav": lambda path: pyreadstat.write_sav(PLAIN, path),
    "a.zsav": lambda path: pyreadstat.write_sav(PLAIN, path, compress=True),
    "a.xpt": lambda path: pyreadstat.write_xport(PLAIN, path),
    "a.rds": lambda path: rdata.write_rds(path, FOR_R),
    "a.RData": lambda path: rdata.write_rda(path, {"other": FOR_R[["age"]], "note": "hi", "loans": FOR_R}),
}


@pytest.mark.parametrize("name", SAVERS)
def test_run_and_predict_read_it_as_they_do_the_table(name, tmp_path):
    SAVERS[name](str(tmp_path / name))
    assert read(tmp_path / name).summary.fingerprint == read(PLAIN).summary.fingerprint
    model = fairbench.run(PLAIN, **LOANS, **QUICK, methods="unconstrained", repeats=1).refit("unconstrained")
    model.save(tmp_path / "model")
    cli("predict", "model", name, "--out", "out.csv", cwd=tmp_path)
    assert pd.read_csv(tmp_path / "out.csv").decision.tolist() == model.predict(PLAIN).decision.tolist()


def test_spss_codes_that_are_declared_missing_are_missing(tmp_path):
    pyreadstat.write_sav(CODES, str(path := tmp_path / "a.sav"), missing_ranges={"race": [-9], "covered": [-8]})
    found = read(path, target="covered", positive=1, protected="race")
    assert found.summary.rows == ((CODES.race > 0) & (CODES.covered > 0)).sum()


def test_an_r_file_needs_one_data_frame_with_the_columns(tmp_path):
    rdata.write_rda(path := tmp_path / "a.rda", {"old": FOR_R[:200], "new": FOR_R})
    with pytest.raises(InputError, match="old, new.*--sheet"):
        read(path)
    assert read(path, sheet="new").summary.rows == 300
    rdata.write_rds(path := tmp_path / "b.rds", [1, 2])
    with pytest.raises(InputError, match="holds no data frame"):
        read(path)


def test_what_r_and_haven_wrote():
    """make.R beside the files wrote them."""
    wanted, folder = ["race"], ROOT / "tests" / "fixtures" / "from-r"
    for name in ("survey.rds", "survey.sas7bdat"):
        frame = read_table(folder / name, Layout(), wanted).frame
        assert frame.town.tolist()[:2] == ["Köln", "Łódź"] and frame.children.isna().tolist() == [False, True, False]
        assert frame.day.astype(str).tolist()[:2] == ["2024-02-29", "1969-12-31"]
    assert read_table(folder / "survey.rds", Layout(), wanted).frame.race.tolist() == ["white", "black", "white"]


@pytest.mark.parametrize("period", ["tc", "td", "tw", "tm", "tq", "th", "ty"])
def test_statas_dates_and_short_floats_are_read_as_pandas_reads_them(period, tmp_path):
    when = pd.to_datetime(["1955-08-17", None, "2021-12-31", "2019-01-01"])
    frame = pd.DataFrame({"when": when, "amount": np.float32([2.1, -9.9, np.nan, 0])})
    frame.to_stata(path := tmp_path / "a.dta", write_index=False, convert_dates={"when": period})
    found, expected = read_table(path, Layout(), []).frame, pd.read_stata(path)
    assert found.when.astype(str).tolist()[2:] == expected.when.astype(str).tolist()[2:]
    pd.testing.assert_frame_equal(found, expected.astype({"when": "datetime64[s]"}))


@pytest.mark.parametrize("encoding", ["latin-1", "latin_1", "cp1252", "utf_8", "utf-8-sig", "mac_roman"])
def test_pythons_names_of_encodings_serve_for_stata(encoding, tmp_path):
    CODES.to_stata(path := tmp_path / "a.dta", write_index=False)
    assert len(read_table(path, Layout(encoding=encoding), []).frame) == 600
