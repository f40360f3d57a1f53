import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from statsmodels.stats.proportion import proportion_confint

import fairbench
from fairbench import InputError
from fairbench.lending.audit import ratio_of, wilson
from helpers import cli

DECISIONS = {"current": "decision", "favourable": "approve"}


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    sex, age = rng.choice(["f", "m"], 3000), rng.integers(18, 80, 3000)
    decision = np.where(rng.random(3000) < 0.4 + 0.3 * (sex == "m"), "approve", "deny")
    return pd.DataFrame({"sex": sex, "age": np.where(rng.random(3000) < 0.5, age, np.nan), "decision": decision})


def test_each_column_counts_its_own_known_rows_and_intersections_follow(frame, tmp_path):
    frame.to_csv(tmp_path / "decisions.csv", index=False)
    options = ["--protected", "sex,age", "--cut", "age=61", "--current", "decision", "--favourable", "approve"]
    done = cli("audit", tmp_path / "decisions.csv", *options, "--format", "json")
    rows = {(row["attribute"], row["group"]): row for row in json.loads(done.stdout)}
    approved, rates = frame.decision == "approve", (frame.decision == "approve").groupby(frame.sex).mean()
    assert len(rows) == 8 and rows["sex", "f"]["rows"] == (frame.sex == "f").sum()
    assert (rows["sex", "f"]["ratio"], rows["sex", "f"]["four_fifths"]) == (pytest.approx(rates.f / rates.m), "below")
    crossed = approved[(frame.sex == "f") & (frame.age > 61)]
    row = rows["sex & age", "f & age > 61"]
    assert (row["favourable_rate_low"], row["favourable_rate_high"]) == pytest.approx(
        proportion_confint(crossed.sum(), len(crossed), method="wilson")
    )
    assert f"age: left out {frame.age.isna().sum():,} rows" in done.stderr


@given(st.floats(0.1, 0.9), st.floats(0.2, 0.9), st.integers(30, 500), st.integers(30, 500))
def test_the_ratios_interval_covers_the_truth(own, other, size, other_size):
    rng = np.random.default_rng(0)
    drawn = zip(rng.binomial(size, own, 400) / size, rng.binomial(other_size, other, 400) / other_size, strict=True)
    found = [ratio_of(wilson(a, size), wilson(b, other_size)) for a, b in drawn]
    assert np.mean([each.low <= own / other <= each.high for each in found]) == pytest.approx(0.95, abs=0.04)


def test_a_tiny_group_is_no_reference_a_rare_one_has_no_name_and_repeats_add_no_certainty(frame):
    frame.loc[:9, ["sex", "decision"]], frame.loc[10:12, "sex"] = ("x", "approve"), "rare answer"
    found = fairbench.audit(frame, protected="sex", **DECISIONS)
    once = found.to_frame().set_index("group")
    assert once.is_reference["m"] and once.ratio["x"] > 1
    assert all("rare answer" not in found.render(format) for format in ("table", "markdown", "latex", "csv"))
    repeated = pd.concat([frame.assign(who=frame.index)] * 3)
    thrice = fairbench.audit(repeated, protected="sex", person="who", **DECISIONS).to_frame().set_index("group")
    np.testing.assert_allclose(thrice.ratio_low, once.ratio_low)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"favourable": "yes"}, "never occurs in 'decision'"),
        ({"protected": "age"}, "is continuous"),
        ({"current": "x"}, "no column 'x'"),
    ],
)
def test_bad_input_is_named(frame, options, message):
    with pytest.raises(InputError, match=message):
        fairbench.audit(frame, **{"protected": "sex", **DECISIONS, **options})
