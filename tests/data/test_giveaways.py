"""Features that give away a protected column, or the label."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import fairbench
import telltales
from fairbench import InputError
from helpers import LOAN_OPTIONS, LOANS, QUICK, cli, loaded, loans, read

SEEDS = range(10)


def people(seed):
    frame, rng = loans(1500, seed), np.random.default_rng(seed + 1000)
    return frame.assign(race=rng.choice(list("pqst"), 1500, p=[0.6, 0.25, 0.13, 0.02])), rng


@pytest.mark.parametrize("seed", SEEDS)
def test_copies_of_a_cut_column_are_found_beside_another_protected_column(seed):
    frame, rng = people(seed)
    frame = frame.assign(
        birth_year=2025 - frame.age - rng.integers(3, size=1500),
        mistyped=np.where(rng.random(1500) < 0.03, 1900, 2025 - frame.age),
        half_blank=(2025 - frame.age).where(rng.random(1500) < 0.5),
        decade=(frame.age // 10).map("{}0s".format),
        tenure=(frame.age - 18) * rng.random(1500),
    )
    found = read(frame, protected=["sex", "age"], cut={"age": [61]}).summary
    assert found.copies == ["birth_year", "mistyped", "half_blank", "decade"]
    assert list(found.proxies)[0] == "tenure"


@pytest.mark.parametrize("seed", SEEDS)
def test_titles_and_mistyped_copies_are_found_and_proxies_stay(seed):
    frame, rng = people(seed)
    female = frame.sex == "female"
    title = pd.Series(np.where(female, rng.choice(["Ms", "Mrs"], 1500), "Mr")).mask(rng.random(1500) < 0.05, "Dr")
    frame = frame.assign(
        height=rng.normal(178 - 13 * female, 7),
        pregnant=female * (rng.random(1500) < 0.1) * 1,
        flipped=(female ^ (rng.random(1500) < 0.04)) * 1,
        title=title.where(rng.random(1500) < 0.3),
        salutation=title.replace("Dr", "Mr")
        .where(rng.random(1500) < 0.4, "not given")
        .mask(title == "Dr", "not given"),
        gender=frame.sex.mask(rng.random(1500) < 0.04, rng.choice(["mael", "femal", "male", "female"], 1500)),
    )
    found = read(frame).summary
    assert found.copies == ["flipped", "title", "salutation", "gender"]
    assert list(found.proxies)[0] == "height"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("words", [(0, 1), ("no", "yes")])
def test_the_other_flags_of_a_one_hot_set_are_found(seed, words):
    frame, rng = people(seed)
    flags = {f"is_{race}": np.take(words, frame.race == race) for race in "pqst"}
    frame = frame.drop(columns="race").assign(**flags, owner=np.take(words, rng.random(1500) < 0.4))
    assert read(frame, protected="is_q").summary.copies == ["is_p", "is_s", "is_t"]


def test_adults_relationship_stays_and_is_named():
    data = loaded("adult").summary
    assert "relationship" in data.features(blind=True) and list(data.proxies)[0] == "relationship"


def test_a_blind_model_decides_alike_at_any_age_and_every_list_says_what_it_used(tmp_path):
    frame, rng = people(0)
    frame = frame.assign(birth_year=2025 - frame.age, height=rng.normal(178 - 13 * (frame.sex == "female"), 7))
    frame.to_csv(tmp_path / "a.csv", index=False)
    options = [
        *LOAN_OPTIONS[:-1],
        "sex,age",
        "--cut",
        "age=61",
        "--blind",
        "--methods",
        "unconstrained",
        "--out",
        "run",
    ]
    ran = cli("run", "--data", "a.csv", *options, cwd=tmp_path)
    exported = cli("export", "run", "--method", "unconstrained", "--out", "model", cwd=tmp_path).stdout
    page = fairbench.load_results(tmp_path / "run").report(tmp_path / "site").read_text()
    for text in (" ".join(text.split()) for text in (ran.stdout, exported, page)):
        assert "give the group away: birth_year." in text and "predict the group most: height (AUC" in text
    assert "Numbers: income, debt ratio, height\n" in ran.stderr
    assert "Features of the blind models: income, debt ratio, height, city, race." in page
    twins = pd.concat([frame[:1]] * 2).assign(age=[30, 75], birth_year=[1995, 1950])
    assert fairbench.load_model(tmp_path / "model").predict(twins).score.nunique() == 1


def test_a_column_that_gives_the_label_away_stops_the_run_until_it_is_dropped_or_allowed(tmp_path):
    frame = loans()
    defaulted = frame.status == "default"
    frame = frame.assign(recovered=frame.income.where(defaulted), stage=np.where(defaulted, "collections", "closed"))
    with pytest.raises(InputError, match="'recovered'.*'stage'.*--drop recovered,stage.*--allow recovered,stage"):
        fairbench.run(frame, **LOANS, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
    results = fairbench.run(frame, **LOANS, drop="stage", allow="recovered", methods="unconstrained", **QUICK)
    assert "recovered" in results.refit("unconstrained").description.inputs


@pytest.mark.parametrize("size", telltales.SIZES)
@pytest.mark.parametrize("kind", [kind for kinds in telltales.KINDS.values() for kind in kinds])
def test_leaks_and_giveaways_are_told_from_honest_features(kind, size):
    """docs/protocol.md has the table. Each rule is a test of chance, and so errs now and then in a small file."""
    assert telltales.errors(kind, size, seeds=40 if size < 1000 else 10) <= (size < 1000)


def test_features_that_only_trees_can_combine_stop_a_blind_run():
    frame, rng = people(0)
    frame["post"], frame["grade"] = rng.normal(size=(2, 1500))
    frame["sex"] = np.where((frame.post > 0.5) ^ (frame.grade > -0.5), "female", "male")
    options = {**LOANS, **QUICK, "blind": True, "methods": "unconstrained", "repeats": 1}
    with pytest.raises(InputError, match="could still tell the group.*'(post|grade)', '(post|grade)'"):
        fairbench.run(frame, **options)
    assert not fairbench.run(frame, **options, drop="post").failed
    assert not fairbench.run(frame, **options, allow="post").failed


def test_proxies_are_weighted_as_the_rates_are():
    """Each applicant has a row for each race, weighted by its probability."""
    rng = np.random.default_rng(0)
    chance, applicants = rng.beta(0.5, 0.5, 3000), loans(3000).assign(who=np.arange(3000))
    applicants["bureau"] = rng.normal(chance)
    frame = pd.concat([applicants.assign(race="a", p=chance), applicants.assign(race="b", p=1 - chance)])
    options = {**LOANS, **QUICK, "protected": "race", "weights": "p", "person": "who"}
    record = fairbench.run(frame, **options, blind=True, methods="unconstrained", repeats=1).boards[0].record
    expected = roc_auc_score(frame.race == "a", frame.bureau, sample_weight=frame.p)
    assert record.summary.proxies == {"bureau": round(expected, 2)} and abs(record.group_auc - expected) < 0.05
