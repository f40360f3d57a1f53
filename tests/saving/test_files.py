"""The model's file: what it holds, and that those of every format open."""

import io
import json
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import fairbench
from fairbench import InputError
from helpers import BUILT_IN, FIRST_METHODS, LATER_METHODS, LOANS, QUICK, ROOT, cli, loans

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FIXTURES = ROOT / "tests" / "fixtures"
STORED = sorted(FIXTURES.glob("format-*/*.fairbench"))


def chances(model, rows):
    scored = model.predict(rows)
    return scored.get("decision_probability", scored.decision == "default").astype(float)


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_stored_models_decide_as_they_did_and_can_be_saved_anew(path, tmp_path):
    rows = pd.read_csv(path.with_name("probabilities.csv"))
    trust = path.stem.startswith("foreign")
    model = fairbench.load_model(path, trust=trust)
    np.testing.assert_allclose(chances(model, rows), rows[path.stem], atol=1e-9)
    model.save(tmp_path / "anew")
    np.testing.assert_allclose(
        chances(fairbench.load_model(tmp_path / "anew", trust=trust), rows), rows[path.stem], atol=1e-9
    )


def test_format_2_has_a_model_of_each_of_its_methods():
    stored = [fairbench.load_model(path, trust=True) for path in FIXTURES.glob("format-2/*.fairbench")]
    assert {model.description.method for model in stored} >= {
        "constant",
        "unconstrained",
        *FIRST_METHODS,
        *LATER_METHODS,
    }


@pytest.mark.parametrize("model", ["logistic", "boosting", "mlp", "forest"])
def test_every_built_in_method_is_saved_without_a_pickle(model, tmp_path):
    methods = {"logistic": list(BUILT_IN[1:]), "boosting": ["linear-post", "decoupled"]}.get(model, ["hardt"])
    results = fairbench.run(loans(500), **LOANS, methods=methods, model=model, repeats=1, folds=2, **QUICK)
    for method in methods:
        fitted, new = results.refit(method), loans(300, seed=1)
        fitted.save(tmp_path / "model")
        assert {name.rpartition(".")[2] for name in zipfile.ZipFile(tmp_path / "model").namelist()} == {"json", "npy"}
        pd.testing.assert_frame_equal(
            fairbench.load_model(tmp_path / "model").predict(new, seed=0), fitted.predict(new, seed=0)
        )


MINE = """
from helper import LIMIT

class Mine:
    def fit(self, X, y, *, sensitive_features):
        pass
    def predict(self, X):
        return X[:, 1] > LIMIT()
"""
MAKE = """
import fairbench, pandas, mine
options = dict(target="status", positive="default", protected="sex", repeats=1, jobs=1, quiet=True)
fairbench.run(pandas.read_csv("loans.csv"), methods=mine.Mine, **options).refit("Mine").save("model")
"""


def test_a_foreign_estimator_needs_trust_holds_no_path_and_outlives_an_edit(loans_csv, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "helper.py").write_text("VALUE = 0\ndef LIMIT(): return VALUE")
    subprocess.run([sys.executable, "-c", MAKE], cwd=tmp_path, check=True)
    assert "--trust" in cli("predict", "model", "loans.csv", cwd=tmp_path, status=2).stderr
    before = cli("predict", "model", "loans.csv", "--trust", cwd=tmp_path).stdout
    (tmp_path / "helper.py").write_text("VALUE = 9\ndef LIMIT(): return VALUE")
    assert cli("predict", "model", "loans.csv", "--trust", cwd=tmp_path).stdout == before
    assert pd.read_csv(io.StringIO(before)).decision.nunique() == 2
    archive = zipfile.ZipFile(tmp_path / "model")
    assert not [
        name for name in archive.namelist() for path in (tmp_path, ROOT) if str(path).encode() in archive.read(name)
    ]


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_loading_without_trust_runs_nothing(tmp_path):
    def altered(source, changes):
        with zipfile.ZipFile(source) as old, zipfile.ZipFile(tmp_path / "model", "w") as new:
            for name, content in ({name: old.read(name) for name in old.namelist()} | changes).items():
                new.writestr(name, content)
        return tmp_path / "model"

    payload = pickle.dumps(Touch(tmp_path / "ran"))
    old, new = (FIXTURES / f"format-{number}" / "hardt.fairbench" for number in (1, 2))
    for source, changes in (
        (old, {"estimator.pickle": payload}),
        (new, {"foreign.pickle": payload}),
        (new, {"estimator.json": json.dumps({"part": "subprocess:Popen", "state": {}})}),
        (new, {"estimator.json": json.dumps({"part": "fairbench.__main__.x:Y", "state": {}})}),
        (new, {"arrays/0.npy": payload}),
    ):
        with pytest.raises(InputError):
            fairbench.load_model(altered(source, changes))
    with pytest.raises(InputError, match="--trust"):
        fairbench.load_model(FIXTURES / "format-1" / "foreign.fairbench")
    assert not (tmp_path / "ran").exists()
