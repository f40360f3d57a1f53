import numpy as np
import pandas as pd
import pytest

import fairbench
from fairbench import InputError
from fairbench.data.source import Source
from fairbench.protocol.designs import design_of, validation_folds
from fairbench.protocol.settings import Protocol
from fairbench.protocol.workspace import Workspace
from fairbench.running.intake import take_in
from helpers import LOANS, QUICK, dataset_of, figures, loaded, loans, require_files

SHIFT = {"test_on": {"city": ["Köln"]}}


def splits(dataset, count=5, **settings):
    return list(map(design_of(dataset, Protocol(**settings)).split, range(count)))


def test_each_round_tests_every_row_once_in_stratified_folds_and_the_next_deals_anew():
    dataset = loaded("german").dataset
    made = splits(dataset, 10)
    for round_ in (made[:5], made[5:]):
        assert sorted(np.concatenate([split.test.rows for split in round_])) == list(range(1000))
    for split in made:
        assert sorted([*split.train, *split.test.rows]) == list(range(1000))
        np.testing.assert_allclose(
            np.bincount(dataset.strata[split.test.rows]), np.bincount(dataset.strata) / 5, atol=1.7
        )
        assert np.unique(split.test.blocks, return_counts=True)[1].min() >= 5
    assert len({split.fingerprint() for split in [*made, *splits(dataset, seed=1)]}) == 15


def test_a_group_with_five_rows_of_a_label_is_in_every_training_part():
    frame = loans(600)
    frame.loc[[*frame.index[frame.status == "default"][:5], *frame.index[frame.status == "repaid"][:5]], "sex"] = (
        "other"
    )
    dataset = dataset_of(frame, **LOANS)
    assert min(np.bincount(dataset.strata[split.train]).min() for split in splits(dataset, 50)) >= 3


def test_draws_are_disjoint_stratified_and_share_their_test_rows():
    dataset = dataset_of(loans(6000), **LOANS)
    made = splits(dataset, 11, train_rows=400, sampling="disjoint")
    assert len({*np.concatenate([split.train for split in made[:10]]), *made[0].test.rows}) == 6000
    assert {len(split.train) for split in made} == {400} and len({split.test.rows.tobytes() for split in made}) == 1
    assert set(made[10].train) not in [set(split.train) for split in made[:10]]
    np.testing.assert_allclose(np.bincount(dataset.strata[made[3].train]), np.bincount(dataset.strata) / 15, atol=2)


@pytest.mark.parametrize("settings", [{}, {"train_rows": 300}, {"test_size": 0.3}, {"validation": "halves"}, SHIFT])
def test_no_person_is_on_both_sides_of_any_split_or_fold(settings):
    frame = loans(1500).assign(who=np.random.default_rng(1).integers(700, size=1500))
    dataset = dataset_of(frame, **LOANS, person="who", test_on=settings.get("test_on", {}))
    protocol = Protocol(**settings)
    who = frame.who.to_numpy()
    for split in splits(dataset, 6, **settings):
        parts = [split.test.rows, *([split.unshifted.rows] if split.unshifted else [])]
        assert not any(set(who[split.train]) & set(who[rows]) for rows in parts)
        assert pd.Series(split.test.blocks).groupby(who[split.test.rows]).nunique().max() == 1
        for fit, held in validation_folds(dataset, split.train, protocol, 0):
            assert len(held) and not set(who[split.train[fit]]) & set(who[split.train[held]])

    def overlap(part, X, groups):
        return np.zeros(len(groups)) + len(set(part.persons))

    inner = Workspace(dataset, split.train, protocol, False, 0).folds[0].training
    inner.out_of_fold(overlap)
    assert not any(set(fold.training.persons) & set(inner.persons[fold.held]) for fold in inner.folds)


def test_a_shift_run_shows_the_figures_with_and_without_the_shift():
    frame = loans(3000)
    flipped = frame.city == "Köln"
    frame.loc[flipped, "status"] = frame.status[flipped].map({"default": "repaid", "repaid": "default"})
    results = fairbench.run(frame, **LOANS, **SHIFT, methods="unconstrained", **QUICK)
    row = figures(results)["unconstrained"]
    assert row["design"] == "shift" and row["accuracy_high"] < 0.3 < 0.75 < row["unshifted_accuracy_low"]
    assert sum(group["size"] for group in row["groups"]) == flipped.sum()
    assert "Without and with the shift" in results.render()
    with pytest.raises(InputError, match="test rows of a shift split.*'male'"):
        fairbench.run(frame.assign(year=2020 + (frame.sex == "female") * flipped), **LOANS, test_from={"year": 2021})


@pytest.mark.parametrize(
    ("options", "settings", "expected"),
    [
        ({}, {}, ("draws", 455_316)),
        ({"all_rows": True}, {}, ("cross-fit", 455_316)),
        ({}, {"test_size": 0.3}, ("holdout", 50_000)),
    ],
)
def test_large_cards_draw_unless_told_otherwise(options, settings, expected):
    require_files("acs-coverage")
    record = take_in(Source(reference="acs-coverage", **options), Protocol(repeats=1, **settings)).record
    assert (record.protocol.design, record.summary.rows) == expected


def test_a_card_sets_the_default_score_and_the_user_overrides_it():
    require_files("admissions")
    scores = [
        take_in(Source(reference="admissions"), asked).record.protocol.score
        for asked in (Protocol(), Protocol(score="accuracy"))
    ]
    assert scores == ["balanced_accuracy", "accuracy"]


def test_whole_number_weights_give_the_encoding_and_the_rates_of_repeated_rows():
    frame = loans(500).assign(weight=np.random.default_rng(3).integers(1, 5, 500), who=range(500))
    frame.loc[::7, "income"] = np.nan
    frame["decision"] = np.where(frame.age > 40, "default", "repaid")
    repeated = frame.loc[frame.index.repeat(frame.weight)].drop(columns="weight")
    options = {**LOANS, "person": "who", "current": "decision", "rate": "free", "methods": "hardt", **QUICK}
    weighted, plain = (fairbench.run(frame, weights="weight", **options), fairbench.run(repeated, **options))
    keys = ("size", "fpr", "fnr", "precision", "base_rate")
    ours, theirs = (
        [[group[key] for key in keys] for group in figures(each)["current model"]["groups"]]
        for each in (weighted, plain)
    )
    np.testing.assert_allclose(np.multiply(ours, [frame.weight.mean(), 1, 1, 1, 1]), theirs)
    assert weighted.boards[0].record.summary.base_rate == pytest.approx((repeated.status == "default").mean())

    datasets = dataset_of(frame, **LOANS, weights="weight", person="who"), dataset_of(repeated, **LOANS, person="who")
    spaces = [Workspace(data, np.arange(len(data.y)), Protocol(), False, 0) for data in datasets]
    for name in ("medians", "centres", "scales"):
        np.testing.assert_allclose(*(getattr(space.encoder, name) for space in spaces))
