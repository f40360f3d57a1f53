import io

import pandas as pd
import pytest

import fairbench
from fairbench import FitError, InputError
from helpers import LOANS, cli, loans, rates_by_group

pytestmark = pytest.mark.xdist_group("saved")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    loans(4000).to_csv(folder / "loans.csv", index=False)
    results = fairbench.run(
        folder / "loans.csv", **LOANS, methods=["hardt", "unconstrained"], out=folder / "run", jobs=1, quiet=True
    )
    results.refit("unconstrained").save(folder / "plain.fairbench")
    cli("export", "run", "--out", "winner.fairbench", cwd=folder)
    return folder


def test_the_winner_keeps_its_promise_on_new_rows(folder):
    new = loans(20_000, seed=1)
    y, groups = (new.status == "default").to_numpy(), new.sex.to_numpy(dtype=str)

    def quality(name):
        decisions = (
            fairbench.load_model(folder / name).predict(new.drop(columns="status")).decision == "default"
        ).to_numpy()
        return (decisions == y).mean(), sum(
            abs(rates_by_group(decisions, y, groups, rate) @ [1, -1]) for rate in ("fpr", "fnr")
        )

    (accuracy, gaps), (plain_accuracy, plain_gaps) = quality("winner.fairbench"), quality("plain.fairbench")
    assert gaps < plain_gaps / 3
    assert plain_accuracy > accuracy > 0.74


def test_a_file_in_another_form_gets_the_same_seeded_decisions(folder):
    new = loans(3000, seed=2)
    model = fairbench.load_model(folder / "winner.fairbench")
    messy = new.assign(sex=new.sex.str.upper(), note="=1+1").iloc[:, ::-1].rename(columns=str.title)
    messy.to_csv(folder / "new.csv", sep=";", decimal=",", index=False, encoding="cp1252")
    scored = pd.read_csv(io.StringIO(cli("predict", "winner.fairbench", "new.csv", "--seed", 5, cwd=folder).stdout))
    assert (
        scored.decision.tolist()
        == model.predict(new, seed=5).decision.tolist()
        != model.predict(new, seed=6).decision.tolist()
    )
    assert set(scored.Note) == {"'=1+1"}


def test_rows_unlike_the_training_rows_are_refused_or_pointed_out(folder):
    new = loans(20, seed=3)
    new.loc[4, "sex"] = "diverse"
    with pytest.raises(InputError, match="row 5.*'diverse'.*hardt needs the group"):
        fairbench.load_model(folder / "winner.fairbench").predict(new)
    with pytest.warns(UserWarning, match="members of no group"):
        assert len(fairbench.load_model(folder / "plain.fairbench").predict(new)) == 20
    known = loans(20, seed=3)
    with pytest.warns(UserWarning, match="debt ratio is typically .* Check its unit"):
        fairbench.load_model(folder / "plain.fairbench").predict(
            known.assign(**{"debt ratio": 100 * known["debt ratio"]})
        )
    with pytest.warns(UserWarning, match=r"Missing values.*income \(20\)"):
        fairbench.load_model(folder / "plain.fairbench").predict(known.assign(income=None))
    with pytest.raises(InputError, match="no column 'age'"):
        fairbench.load_model(folder / "plain.fairbench").predict(new.drop(columns="age"))


def test_refusals(folder):
    assert "--force" in cli("export", "run", "--out", "winner.fairbench", cwd=folder, status=2).stderr
    with pytest.raises(InputError, match="Cannot open .* as a saved model"):
        fairbench.load_model(folder / "loans.csv")
    results = fairbench.load_results(folder / "run")
    with pytest.raises(FitError, match="budget not met"):
        results.within(0.001).refit("unconstrained")
    loans(4000, seed=9).to_csv(folder / "loans.csv", index=False)
    with pytest.raises(InputError, match="have changed since the run"):
        results.refit("hardt")
