"""The added data sets, against figures that were computed from their files with scikit-learn alone."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

import fairbench
from fairbench.data.card import adapt, expand, find_card
from fairbench.data.files import download
from fairbench.data.loader import load
from fairbench.protocol.encoding import Encoder
from helpers import QUICK, loaded, reads_public_data, require_files

# The rows kept, and the accuracy of logistic regression without the group, out of fold.
EXPECTED = {
    "hmda": (136_824, 0.900),
    "ufrgs": (43_303, 0.640),
    "bank": (41_188, 0.900),
    "oulad": (32_593, 0.622),
    "kdd-census": (72_043, 0.934),
    "brfss-heart": (319_795, 0.916),
    "acs-poverty": (20_678, 0.800),  # .794 without the flags for a missing number, which tell who lives alone
    "crown-court": (16_973, 0.806),
    "communities": (1994, 0.861),
    "diabetes": (97_108, 0.631),
    "acs-mobility": (248_375, 0.744),
}


@reads_public_data
@pytest.mark.parametrize("name", EXPECTED)
def test_rows_and_plain_accuracy(name):
    require_files(name)
    card = find_card(name)
    dataset = (load(adapt(card, {}, all_rows=True)) if card.sample else loaded(name)).dataset
    X, y = Encoder.fit(dataset.features, np.ones(len(dataset.y)), blind=True).transform(dataset.features), dataset.y
    persons = np.arange(len(y)) if dataset.persons is None else dataset.persons
    folds = GroupKFold(3, shuffle=True, random_state=0).split(X, groups=persons)
    right = sum(
        (LogisticRegression(tol=1e-3).fit(X[fit], y[fit]).predict(X[held]) == y[held]).sum() for fit, held in folds
    )
    assert (len(y), right / len(y)) == (
        EXPECTED[name][0],
        pytest.approx(EXPECTED[name][1], abs=0.01 if len(y) < 5000 else 0.004),
    )


def test_every_card_gives_credit_and_names_its_problems():
    cards = list(map(find_card, expand(["all"])))
    assert len(cards) == 18
    assert all(card.source and card.licence and card.citation and card.bibtex and card.problems for card in cards)


def test_a_file_that_cannot_be_fetched_costs_only_its_data_set(tmp_path, monkeypatch):
    def offline(*arguments, **options):
        raise OSError("no route")

    monkeypatch.setenv("FAIRBENCH_DATA", str(tmp_path))
    monkeypatch.setattr(download.pooch, "retrieve", offline)
    results = fairbench.run(dataset="all", methods="constant", repeats=1, **QUICK)
    assert set(results.to_frame().dataset) == {"adult", "default", "german"}
    assert results.failed and len(results.not_fetched) == 15 and "Could not download" in results.not_fetched["hmda"]
