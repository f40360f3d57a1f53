"""What `predict` decides, and what it gives back."""

import csv
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

import fairbench
from fairbench import InputError
from helpers import LOANS, QUICK, cli, loans

pytestmark = [pytest.mark.xdist_group("predict"), pytest.mark.filterwarnings("ignore::UserWarning")]


def exported(data, method="unconstrained", **options):
    return fairbench.run(data, methods=method, repeats=1, **QUICK, **options).refit(method)


@pytest.fixture(scope="module")
def bands():
    """Few distinct rows, so that hardt must draw lots."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"sex": rng.choice(["f", "m"], 4000)})
    frame["band"] = np.where(rng.random(4000) < np.where(frame.sex == "m", 0.7, 0.3), "high", "low")
    return frame.assign(
        status=np.where(rng.random(4000) < np.where(frame.band == "high", 0.2, 0.8), "default", "repaid")
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory, bands):
    folder = tmp_path_factory.mktemp("predict")
    exported(bands, "hardt", **LOANS, criterion="demographic_parity").save(folder / "lottery")
    exported(loans(), **LOANS).save(folder / "plain")
    exported(loans(), "agarwal", **LOANS).save(folder / "fine lottery")
    return folder


@pytest.mark.parametrize("draws", [{}, {"seed": 3}, {"id": "person"}])
def test_rows_scored_singly_by_a_freshly_loaded_model_get_the_batchs_rate(folder, bands, draws):
    chances = fairbench.load_model(folder / "lottery").predict(bands).decision_probability
    row = bands.loc[[(chances - 0.5).abs().idxmin()]]
    assert 0.1 < (chance := chances[row.index[0]]) < 0.9
    singly = [
        fairbench.load_model(folder / "lottery").predict(row.assign(person=f"P{n}"), **draws).decision.item()
        for n in range(300)
    ]
    assert np.mean(np.array(singly) == "default") == pytest.approx(chance, abs=0.125)


def test_a_person_always_gets_the_same_draw_and_a_seed_follows_content_not_position(folder):
    model, rows = fairbench.load_model(folder / "fine lottery"), loans(3000, seed=1).assign(person=range(3000))
    moved = rows.sample(1000, random_state=0)
    for draws in ({"id": "person"}, {"seed": 1}):
        first = model.predict(rows, **draws)
        assert model.predict(moved, **draws).decision.equals(first.decision[moved.index])
        assert (first.decision == "default").mean() == pytest.approx(first.decision_probability.mean(), abs=0.015)
    assert model.predict(rows.assign(person=rows.person.astype(str)), id="person").equals(
        model.predict(rows, id="person")
    )
    assert not model.predict(rows).decision.equals(model.predict(rows).decision)
    assert not model.predict(rows, seed=1).decision.equals(model.predict(rows, seed=2).decision)
    with pytest.raises(InputError, match="blank in 1 rows, the first being row 3"):
        model.predict(rows.assign(person=rows.person.where(rows.person != 2)), id="person")


def test_identical_rows_under_a_seed_are_pointed_out(folder, bands):
    with pytest.warns(UserWarning, match="share its draw.*--id"):
        fairbench.load_model(folder / "lottery").predict(bands, seed=0)


def test_a_model_reads_new_rows_as_it_read_its_training_rows_and_each_row_says_what_was_filled(tmp_path):
    frame = loans(800).assign(
        months=lambda rows: np.where(rows.index % 5, rows.age, -7), city=lambda rows: rows.city.replace("Málaga", "NA")
    )
    frame["income"] = (frame.income / 20).map("{:,.0f}".format).str.replace(",", ".")
    frame.drop(columns="debt ratio").to_csv(tmp_path / "train.tsv", sep="\t", index=False)
    options = {"decimal": ",", "missing": ["-7"], "not_missing": ["NA"], "recode": {"city": {"Cologne": "Köln"}}}
    exported(tmp_path / "train.tsv", **LOANS, **options).save(tmp_path / "model")
    lines = [
        "income\tage\tmonths\tcity\tsex",
        "2.400\t30\t30\tCologne\tmale",
        "2400\t30\t30\tKöln\tmale",
        "950\t30\t-7\tNA\tmale",
        "\t\t\tOslo\tmale",
    ]
    (tmp_path / "new.tsv").write_text("\n".join(lines))
    done = cli("predict", "model", "new.tsv", cwd=tmp_path)
    scored = list(csv.DictReader(io.StringIO(done.stdout)))
    assert scored[0]["score"] == scored[1]["score"] and scored[0]["income"] == "2.400"
    assert [row["input_notes"] for row in scored] == [
        "",
        "",
        "months filled in",
        "income filled in; age filled in; months filled in; city rare or not seen in training",
    ]
    assert "See input_notes for 2 rows" in done.stderr


@pytest.mark.real_processes
def test_cells_come_back_unharmed_but_for_formulas_and_the_output_can_be_scored_again(folder, tmp_path):
    cells = ["-1e-05", "-5%", "+", "007", ' a, "b"\nc ', "NA", "=1+1", "-2+3*A1", "@x", "\x1b[31m"]
    frame = loans(10).assign(note=cells, decision="mine", **{"debt ratio": ["-1e-05", *["0.3"] * 9]})
    frame.to_csv(tmp_path / "new.csv", index=False)
    done = cli("predict", folder / "plain", "new.csv", "--out", "once.csv", cwd=tmp_path)
    once = pd.read_csv(tmp_path / "once.csv", dtype=str, keep_default_na=False)
    assert once.note.tolist() == [*cells[:6], "'=1+1", "'-2+3*A1", "'@x", cells[9]]
    assert set(once.decision) == {"mine"} and "the new one is called fairbench_decision" in done.stderr
    again = cli("predict", folder / "plain", "once.csv", cwd=tmp_path).stdout
    twice = pd.read_csv(io.StringIO(again), dtype=str, keep_default_na=False)
    assert "\x1b" not in again and twice.note[6] == "'=1+1"
    assert twice.fairbench_fairbench_decision.equals(once.fairbench_decision)


def test_parquet_keeps_its_index_and_types(folder, tmp_path):
    frame = loans(5).assign(account=pd.array([1234567890123456789, None, 3, 4, 5], dtype="Int64"), note="=1+1")
    frame = frame.astype({"city": "category"}).set_axis(pd.Index([*"abcde"], name="key"))
    frame.to_parquet(tmp_path / "new.parquet")
    cli("predict", folder / "plain", "new.parquet", "--out", "out.parquet", cwd=tmp_path)
    scored = pd.read_parquet(tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(scored[frame.columns], frame)
    assert list(scored.columns[len(frame.columns) :]) == ["decision", "score", "input_notes"]
    as_text = pd.read_csv(io.StringIO(cli("predict", folder / "plain", "new.parquet", cwd=tmp_path).stdout), dtype=str)
    assert (as_text.account[0], as_text.key[0]) == ("1234567890123456789", "a")


def test_a_workbook_is_given_back_and_a_zip_of_two_files_is_refused(folder, tmp_path):
    loans(5).assign(mixed=[1, "two", 3.5, None, 5]).to_excel(tmp_path / "new.xlsx", index=False)
    scored = pd.read_csv(io.StringIO(cli("predict", folder / "plain", "new.xlsx", cwd=tmp_path).stdout), dtype=str)
    assert (
        scored.mixed.fillna("").tolist() == ["1", "two", "3.5", "", "5"]
        and scored.age.tolist() == loans(5).age.astype(str).tolist()
    )
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        for name in ("a.csv", "b.csv"):
            archive.writestr(name, loans(5).to_csv(index=False))
    assert "a.csv, b.csv" in cli("predict", folder / "plain", "two.zip", cwd=tmp_path, status=2).stderr
