"""Nothing that is shared gives one person away."""

import io
import json
import re
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy.special import expit, logit

import fairbench
from fairbench import InputError
from fairbench.api.packs import write_pack
from fairbench.store.folder import RunFolder
from fairbench.support.privacy import blurred
from helpers import LOANS, QUICK, ROOT, figures, loans, read

RNG = np.random.default_rng(0)
FRAME = loans(480).assign(
    amount=RNG.integers(100_000, 900_000, 480),
    employer=["Zyxcorp", *["Quuxwerk"] * 4, *(f"Smallco{row}" for row in range(6)), *RNG.choice(["Bolt", "Cog"], 469)],
    decision=lambda rows: np.where(rows["debt ratio"] > 0.35, "default", "repaid"),
)
OPTIONS = {**LOANS, "favourable": "repaid", "current": "decision", **QUICK}
RARE = re.compile(b"zyxcorp|quuxwerk|smallco", re.IGNORECASE)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    methods = ["penalized-sd", "feldman-repair"]
    results = fairbench.run(FRAME, **OPTIONS, weights="amount", methods=methods, out=folder / "run")
    write_pack(folder / "run", folder / "pack")
    results.report(folder / "site")
    for method in methods:
        results.refit(method).save(folder / f"{method}.fairbench")
    return folder


def contents(path):
    if path.is_dir():
        return [content for each in path.iterdir() for content in contents(each)]
    if zipfile.is_zipfile(path):
        return [zipfile.ZipFile(path).read(name) for name in zipfile.ZipFile(path).namelist()]
    return [path.read_bytes()]


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(0, 25)), min_size=1, max_size=80), st.booleans())
def test_every_blurred_value_is_shared_by_five_people(rows, repeating):
    values, persons = np.array(rows).T
    persons = persons if repeating else np.arange(len(rows))
    shown = blurred(values**2.5, persons if repeating else None)
    assert pd.Series(persons).groupby(shown).nunique().min() >= min(5, len(set(persons)))
    common = pd.Series(persons).groupby(values).transform("nunique") >= 5
    assert (shown[common] == values[common] ** 2.5).all()


@pytest.mark.xdist_group("privacy")
def test_no_count_nor_a_difference_of_two_is_one_persons_amount(shared):
    pack = RunFolder(shared / "pack")
    sums = []
    for cell in (pack.read(key) for entry in pack.manifest().entries for key in entry.cells):
        counts = np.array([[*each.test, *np.ravel(each.validation)] for each in cell.candidates])
        sums += [*cell.test.totals, *counts.ravel(), *np.diff(counts, axis=0).ravel()]
    # A mean of five whole numbers is by chance a sixth one in about one case of 8,000.
    assert len(sums) > 10_000 and np.isin(FRAME.amount, (np.abs(sums) * FRAME.amount.mean()).round(1)).sum() <= 1


@pytest.mark.xdist_group("privacy")
def test_weighted_figures_stay_close_to_the_exact_ones(shared):
    row = figures(fairbench.load_results(shared / "pack"))["current model"]
    assert row["accuracy"] == pytest.approx(np.average(FRAME.decision == FRAME.status, weights=FRAME.amount), abs=5e-4)


@pytest.mark.xdist_group("privacy")
def test_rare_categories_are_pooled_and_never_named(shared):
    assert not any(map(RARE.search, contents(shared)))
    page = (shared / "site" / "index.html").read_text()
    assert "employer = bolt" in page and "employer is rare" in page
    rows = pd.concat([FRAME[:1]] * 4).assign(employer=["Zyxcorp", "Smallco1", "never seen", "Bolt"])
    with pytest.warns(UserWarning, match="rare or not seen"):
        scores = fairbench.load_model(shared / "penalized-sd.fairbench").predict(rows).score.tolist()
    assert scores[0] == scores[1] == scores[2] != scores[3]


def test_a_category_of_one_person_with_many_rows_is_rare_too(tmp_path):
    frame = pd.concat([FRAME, *[FRAME[:1]] * 9]).assign(who=lambda rows: rows.index)
    fairbench.run(frame, **OPTIONS, person="who", methods="zafar").refit("zafar").save(tmp_path / "model")
    assert not any(map(RARE.search, contents(tmp_path / "model")))


def incomes_in(path):
    """How many incomes can be read from a model's numbers, once the scaling is undone."""
    archive = zipfile.ZipFile(path)
    encoder = json.loads(archive.read("model.json"))["encoder"]
    numbers = [np.load(io.BytesIO(archive.read(name))).ravel() for name in archive.namelist() if name.endswith(".npy")]
    numbers.append(np.array(re.findall(rb"-?\d+\.\d+", archive.read("estimator.json")), dtype=float))
    unscaled = np.append(np.concatenate(numbers) * encoder["scales"][0] + encoder["centres"][0], encoder["medians"])
    return (np.abs(FRAME.income.to_numpy()[:, None] - unscaled).min(axis=1) < 1e-4).sum()


@pytest.mark.xdist_group("privacy")
def test_a_saved_model_holds_no_persons_income(shared, tmp_path):
    assert incomes_in(shared / "feldman-repair.fairbench") == 0
    trees = fairbench.run(FRAME[1:], **OPTIONS, methods="unconstrained", model="boosting", repeats=1)
    trees.refit("unconstrained").save(tmp_path / "trees")
    assert incomes_in(tmp_path / "trees") == 0


def test_an_earlier_versions_exact_weights_are_not_packed_nor_its_categories_shown(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / "format-2" / "weighted", tmp_path / "run")
    with pytest.raises(InputError, match="one person's weight. Run it again"):
        write_pack(folder, tmp_path / "pack")
    page = fairbench.load_results(folder).report(tmp_path / "site").read_text()
    assert "What unconstrained weighs" in page and "city = " not in page
    fairbench.run(FRAME, **OPTIONS, weights="amount", methods="hardt", out=folder)
    (note,) = write_pack(folder, tmp_path / "pack")
    assert "data-earlier" in note and list(RunFolder(tmp_path / "pack").manifest().datasets) == ["data"]


def test_coefficients_follow_renamed_columns(tmp_path):
    def weights(frame, methods):
        fairbench.run(frame, **OPTIONS, methods=methods, out=tmp_path / "run")
        page = fairbench.load_results(tmp_path / "run").report(tmp_path / "site").read_text()
        return re.findall(r">(income|debt ratio)</th><td[^>]*>([-+])", page)

    assert set(weights(FRAME, ["unconstrained", "zafar"])) == {("income", "-"), ("debt ratio", "+")}
    swapped = FRAME.rename(columns={"income": "debt ratio", "debt ratio": "income"})
    assert set(weights(swapped, ["unconstrained"])) == {("income", "+"), ("debt ratio", "-")}


def numbers_in(path):
    """Every number of a saved model, a pack or a site."""
    found = []
    for content in contents(path):
        if content.startswith(b"\x93NUMPY"):
            found += list(np.load(io.BytesIO(content)).astype(float).ravel())
        else:
            found += re.findall(rb"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?", content)
    return np.array(found, dtype=float)


@pytest.mark.parametrize("usual", [[0.0], [0.0, 1000.0]])
@pytest.mark.parametrize("rows_each", [1, 6])
def test_a_value_that_one_person_has_follows_from_no_mean_and_deviation(usual, rows_each, tmp_path):
    frame = loans(600).assign(who=np.arange(600), judgment=np.resize(usual, 600))
    frame.loc[0, ["judgment", "income"]] = 731.0, 7777777.0
    frame = pd.concat([frame, *[frame[:1]] * (rows_each - 1)])
    results = fairbench.run(frame, **LOANS, **QUICK, person="who", methods="unconstrained", out=tmp_path / "run")
    (model := results.refit("unconstrained")).save(tmp_path / "model")
    encoder = model.description.encoder
    for column, centre, scale in zip(encoder.columns, encoder.centres, encoder.scales, strict=True):
        name = model.description.features.numeric[column]
        others, secret = frame[name][frame.who > 0], frame[name].iloc[0]
        # Even someone who knows every other row learns next to nothing.
        from_mean = (len(frame) * centre - others.sum()) / rows_each
        from_scale = np.sqrt(abs(len(frame) * (scale**2 + centre**2) - (others**2).sum()) / rows_each)
        assert (
            name not in ("judgment", "income") or min(abs(from_mean / secret - 1), abs(from_scale / secret - 1)) > 0.2
        )
    write_pack(tmp_path / "run", tmp_path / "pack")
    results.report(tmp_path / "site")
    assert not any(b"7777777" in content.replace(b".7777777", b"") for content in contents(tmp_path / "pack"))
    assert all(7777777 not in numbers_in(tmp_path / name) for name in ("model", "pack", "site"))
    assert "highest values of income" in " ".join(results.render().split())


@pytest.mark.parametrize("rate", [None, 0.4])
def test_no_threshold_gives_back_a_value_where_there_is_one_feature(rate, tmp_path):
    """With one feature, a score stands for one value of it."""
    frame = loans(500)[["income", "sex", "status"]].assign(income=lambda rows: rows.income + RNG.random(500))
    methods = ["unconstrained", "hardt", "hedged", "decoupled", "reject-option", "pleiss", "oxonfair", "linear-post"]
    results = fairbench.run(
        frame, **LOANS, **QUICK, favourable="repaid", rate=rate, methods=methods, repeats=1, folds=2
    )
    for name in results.to_frame().query("status == 'ok' and method in @methods").method:
        (model := results.refit(name)).save(tmp_path / "model")
        scores = logit(model.predict(frame, seed=0).score.to_numpy())
        stored, centre = numbers_in(tmp_path / "model"), getattr(model.estimator, "centre_", 0)
        for shown in (scores, scores - centre, expit(scores)):
            assert np.abs(shown[:, None] - stored).min() > 1e-11, name


def test_a_far_outlier_follows_from_no_knot_of_a_repair(tmp_path):
    frame = loans(600)
    frame.loc[0, "income"] = 7777777.0
    model = fairbench.run(frame, **LOANS, **QUICK, methods="feldman-repair", repeats=1).refit("feldman-repair")
    encoder = model.description.encoder
    highest = max(table[0].max() for table in model.estimator.tables_[0]) * encoder.scales[0] + encoder.centres[0]
    assert 5 * highest < 0.2 * frame.income[0]


def test_a_number_that_hardly_anyone_departs_from_is_listed_as_left_out():
    summary = read(loans(600).assign(judgment=[731.0, *[0.0] * 599])).summary
    assert "judgment" not in summary.numeric and "under 5 people" in summary.left_out["judgment"]
