"""Files of statistics programs, whose values are codes with labels."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import fairbench
from helpers import read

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
WRITERS = {".dta": pyreadstat.write_dta}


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
