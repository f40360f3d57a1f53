import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import fairbench
from helpers import BUILT_IN, FIRST_METHODS, LATER_METHODS, LOANS, figures, loans

QUICK = {"repeats": 2, "jobs": 1, "quiet": True}


def test_two_protected_columns_equal_one_merged_column_for_any_number_of_jobs():
    frame = loans(1500)
    options = {
        "target": "status",
        "positive": "default",
        "repeats": 1,
        "folds": 2,
        "quiet": True,
        "methods": BUILT_IN[1:],
    }
    apart = figures(fairbench.run(frame, protected=["sex", "city"], jobs=1, **options))
    merged = frame.assign(both=frame.city + "/" + frame.sex).drop(columns=["sex", "city"])
    together = figures(fairbench.run(merged, protected="both", jobs=2, **options))
    for row in (*apart.values(), *together.values()):
        row["groups"] = [{**group, "group": None} for group in row["groups"]]
    assert apart == together
    assert {name: (apart[name]["status"], len(apart[name]["groups"])) for name in BUILT_IN} == dict.fromkeys(
        BUILT_IN, ("ok", 6)
    )


def test_balanced_accuracy_keeps_a_rare_outcome_from_giving_constant_classifiers():
    frame = loans(4000, offset=-5.2)
    assert (frame.status == "default").mean() == pytest.approx(0.05, abs=0.015)
    rows = figures(fairbench.run(frame, **LOANS, score="balanced_accuracy", **QUICK | {"repeats": 1}))
    for name in {"unconstrained", *FIRST_METHODS, *LATER_METHODS} - {"fairgbm"}:
        assert not rows[name]["nearly_constant"]
        assert rows[name]["balanced_accuracy"] > 0.7


def test_blind_skips_the_methods_that_need_the_group():
    rows = figures(
        fairbench.run(
            dataset="toy", methods=["unconstrained", "hardt", "decoupled", "prejudice-remover"], blind=True, **QUICK
        )
    )
    assert rows["unconstrained"]["accuracy"] == pytest.approx(0.8, abs=0.02)  # the group would give 0.9
    for name in ("hardt", "decoupled", "prejudice-remover"):
        assert rows[name]["status"] == "skipped" and "needs the group" in rows[name]["reason"]


def test_boosting_learns_what_a_linear_model_cannot():
    frame = loans(900)
    frame["status"] = np.where((frame.age > 43) ^ (frame["debt ratio"] > 0.31), "default", "repaid")
    methods = ["unconstrained", "hardt", "reweighing", "decoupled", "zafar"]
    results = fairbench.run(frame, **LOANS, methods=methods, model=["logistic", "boosting"], **QUICK | {"repeats": 1})
    accuracy = results.to_frame().pivot(index="method", columns="model", values="accuracy").loc[methods]
    assert (accuracy.boosting[:4] > 0.9).all() and (accuracy.logistic < 0.7).all()
    assert accuracy.boosting["zafar"] == accuracy.logistic["zafar"]


def test_the_current_model_is_scored_on_all_rows_and_is_no_feature():
    frame = loans()
    frame["decision"] = np.where(frame["debt ratio"] > 0.4, "Deny", "approve")
    results = fairbench.run(
        frame, **LOANS, current="decision", current_positive="deny", methods="unconstrained", **QUICK
    )
    record = results.boards[0].record
    assert "decision" not in record.summary.numeric + record.summary.categorical
    correct = ((frame.decision == "Deny") == (frame.status == "default")).to_numpy()
    assert figures(results)["current model"]["accuracy"] == pytest.approx(correct.mean())


def test_estimators_that_are_not_installed(tmp_path):
    def coin(bias):
        class Coin:
            def fit(self, X, y, *, sensitive_features):
                pass

            def decision_probability(self, X):
                return np.full(len(X), bias)

            def predict(self, X):
                raise AssertionError("a randomised classifier is scored by expected counts")

        return Coin

    for bias in (0.3, 0.6):  # a redefinition must not be served from the folder
        methods = {"coin": coin(bias), "peer": LogisticRegression(C=100), "ours": "unconstrained"}
        results = fairbench.run(loans(), **LOANS, methods=methods, out=tmp_path, **QUICK)
        table = results.to_frame().set_index("method")
        assert results.groups().query("method == 'coin'").fpr.tolist() == pytest.approx([bias, bias])
    assert table.randomised.to_dict() == {"coin": True, "peer": False, "ours": False, "constant": False}
    assert table.accuracy["peer"] == pytest.approx(table.accuracy["ours"], abs=0.02)
    assert results.refit("peer").predict(loans(50, seed=1)).decision.isin(["default", "repaid"]).all()


def test_nuisance_grids_may_hold_any_values():
    def build(setting):
        assert setting.params["shape"] == (8,)
        return LogisticRegression(C=setting.params["C"])

    method = fairbench.Method(build=build, nuisance={"C": np.arange(1, 3), "shape": [(8,)], "thing": [object()]})
    assert not fairbench.run(loans(), **LOANS, methods={"grid": method}, **QUICK).failed
