import hashlib
import lzma

import numpy as np
import pandas as pd
import pytest

from fairbench import InputError
from fairbench.data.card import BUILT_IN, adapt, built_in_names, expand, find_card
from fairbench.data.loader import load
from fairbench.data.source import Source
from fairbench.protocol.settings import Protocol
from fairbench.running.intake import take_in
from helpers import LOANS, loaded, loans, reads_public_data, require_files

FRAME = loans(400)


def read(frame=FRAME, **options):
    return load(Source(options={"name": "loans", **LOANS, **options}).card(), frame)


@pytest.mark.parametrize(
    ("name", "rows", "positives"),
    [
        ("adult", 48_842, 11_687),
        ("german", 1000, 700),
        ("default", 30_000, 6636),
        ("compas", 5278, 2483),
        ("toy", 5000, 2500),
        ("paper-adult", 30_162, 7508),
        ("paper-admissions", 20_839, 19_798),
    ],
)
def test_published_sizes(name, rows, positives):
    y = loaded(name).dataset.y
    assert (len(y), y.sum()) == (rows, positives)


@reads_public_data
@pytest.mark.parametrize(
    ("name", "rows", "positives"), [("acs-income", 665_800, 245_514), ("acs-coverage", 455_316, 135_504)]
)
def test_census_is_sampled_for_a_holdout_unless_all_rows_are_asked_for(name, rows, positives):
    require_files(name)
    assert len(take_in(Source(reference=name), Protocol(test_size=0.3)).loaded.dataset.y) == 50_000
    assert loaded(name).dataset.n_groups == 4
    whole = load(adapt(find_card(name), {"protected": ["rac1p"]}, all_rows=True)).dataset
    assert (len(whole.y), whole.y.sum(), whole.n_groups) == (rows, positives, 9)


def test_bundled_files_are_the_uci_originals():
    starts = {
        "adult.data": "5b00264637db",
        "adult.test": "a2a9044bc167",
        "german.data": "b21f3d81db80",
        "default.csv": "4edce6da569b",
    }
    for name, start in starts.items():
        assert (
            hashlib.sha256(lzma.decompress((BUILT_IN / "files" / f"{name}.xz").read_bytes()))
            .hexdigest()
            .startswith(start)
        )


def test_all_means_the_real_sets():
    others = set(built_in_names()) - set(expand(["all"]))
    assert others == {"toy", "paper-admissions", "paper-adult", "paper-compas", "paper-default"}


def test_rows_without_label_or_group_are_dropped_and_counted():
    frame = FRAME.copy()
    frame.loc[:2, "status"], frame.loc[5:8, "sex"], frame.loc[20:21, "age"] = "", "N/A", -999
    data = read(frame, missing=["-999"]).summary
    assert data.rows == 393
    notes = " ".join(data.notes)
    assert "3 rows without a label" in notes and "4 rows without a group" in notes and "age (2)" in notes


def test_identifiers_and_dates_are_left_out_but_distinct_amounts_are_not():
    rng = np.random.default_rng(0)
    frame = FRAME.assign(
        row=range(400),
        customerID=rng.choice(10**8, 400, replace=False),
        name=[f"person {row}" for row in range(400)],
        opened=pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(60, size=400), "D"),
        amount_paid=rng.choice(10**6, 400, replace=False),
        branch=rng.integers(4, size=400),
    )
    data = read(frame, categorical=["branch"]).summary
    assert set(data.left_out) == {"row", "customerID", "name", "opened"}
    assert (data.numeric, data.categorical) == (["income", "debt ratio", "age", "amount_paid"], ["city", "branch"])
    assert "row" in read(frame, numeric=["row"]).summary.numeric


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"target": "outcome"}, "no column 'outcome'.*income, debt ratio"),
        ({}, {"drop": ["incme"]}, "no column 'incme'"),
        ({}, {"positive": "bad"}, "'bad' never occurs in column 'status'.*'repaid'"),
        ({}, {"favourable": "good"}, "'good' never occurs"),
        ({}, {"target": "city", "positive": "Köln"}, "'city' must hold two values but has 3.*'Málaga'"),
        ({"status": "default"}, {}, "only 'default'"),
        ({"sex": "female"}, {}, "'sex' gives one group only: 'female'"),
        ({}, {"protected": "age"}, "'age' is continuous.*--cut 'age="),
        ({}, {"protected": "age", "categorical": "age"}, "52 groups, and the limit is 32"),
        ({}, {"protected": "status"}, "both the target and --protected"),
        ({}, {"merge": {"all": ["femal"]}}, "'femal', which is no group"),
        ({"now": "deny"}, {"current": "now"}, "'now' holds 'deny'.*--current-positive"),
        ({}, {"drop": ["income", "debt ratio", "age", "city"]}, "No feature is left"),
        ({}, {"protectd": "sex"}, "unknown key 'protectd'"),
    ],
)
def test_refusals_name_the_column_and_the_values(changes, options, message):
    with pytest.raises(InputError, match=message):
        read(FRAME.assign(**changes), **options)


def test_a_small_group_is_refused_until_merged_or_dropped():
    frame = FRAME.copy()
    frame.loc[:5, "sex"] = "diverse"

    def planned(**options):
        source = Source(options={"name": "data", **LOANS, **options})
        return take_in(source, Protocol(), lambda card: load(card, frame)).record.summary

    with pytest.raises(InputError, match="'sex'.*'diverse' has.*--merge.*--drop-group"):
        planned()
    for options, rows in (({"merge": {"not male": ["Diverse", "female"]}}, 400), ({"drop_groups": ["diverse"]}, 394)):
        data = planned(**options)
        assert (len(data.groups), data.rows) == (2, rows)


def test_a_cut_keeps_its_value_in_the_lower_band():
    data = read(protected="age", cut={"AGE": [25, 50]}).summary
    sizes = {"age <= 25": FRAME.age <= 25, "25 < age <= 50": FRAME.age.between(26, 50), "age > 50": FRAME.age > 50}
    assert {group.name: group.rows for group in data.groups} == {name: rows.sum() for name, rows in sizes.items()}


def test_a_users_card_finds_its_file_beside_it(loans_csv):
    card = loans_csv.with_name("mine.toml")
    card.write_text(
        'files = [{ name = "loans.csv" }]\ntarget = "status"\npositive = "default"\nprotected = "sex"', "utf-8-sig"
    )
    assert load(find_card(str(card))).summary.fingerprint == read(loans()).summary.fingerprint


def test_percentages_are_shares():
    found = read(FRAME.assign(**{"debt ratio": FRAME["debt ratio"].map("{:.2%}".format)}))
    np.testing.assert_allclose(found.dataset.features.numbers[:, 1], FRAME["debt ratio"])


@pytest.mark.parametrize(("decision", "warned"), [("deny", False), ("approve", True)])
def test_reversed_current_decisions_are_pointed_out(decision, warned):
    frame = FRAME.assign(now=np.where(FRAME["debt ratio"] > 0.4, "deny", "approve"))
    assert (
        "worse than chance" in "".join(read(frame, current="now", current_positive=decision).summary.notes)
    ) == warned
