"""What one fit or one plugin leaves behind reaches no other."""

import json
import textwrap

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import fairbench
from fairbench import InputError
from fairbench.api.packs import write_pack
from fairbench.store.folder import RunFolder
from helpers import LOANS, QUICK, figures, loans

RUN = {**LOANS, **QUICK, "repeats": 2, "folds": 2}
CUTTER = """
    import fairbench
    {top}

    class Cutter(fairbench.PostProcessor):
        def learn(self, scores, training):
            {inside}
            self.cut_ = CUT

        def rule(self, scores, X, groups):
            return scores - self.cut_
"""
HOARDER = """
    import pickle, pathlib
    import numpy as np
    from sklearn.linear_model import LogisticRegression
    SEEN, FILE = {{}}, pathlib.Path(__file__).with_suffix(".rows")

    class Hoarder:
        def fit(self, X, y, *, sensitive_features):
            rows = SEEN.setdefault(X.shape[1], {{}})
            {keep}
            self.model_ = LogisticRegression().fit(*map(np.array, zip(*rows.values())))

        def predict(self, X):
            return self.model_.predict(X)
"""
KEEPING = {
    "every row": "rows.update({row.tobytes(): (row, label) for row, label in zip(X, y)})",
    "the first rows": "rows.update({} if rows else dict(enumerate(zip(X, y))))",
    "in a file": (
        "rows = (pickle.loads(FILE.read_bytes()) if FILE.exists() else {}) | "
        "{row.tobytes(): (row, label) for row, label in zip(X, y)}; FILE.write_bytes(pickle.dumps(rows))"
    ),
}


def write(path, source):
    path.parent.mkdir(exist_ok=True)
    path.write_text(textwrap.dedent(source))
    return path


def favoured(results, name):
    return figures(results)[name]["groups"][0]["selection_rate"]


@pytest.mark.parametrize("keeping", KEEPING)
def test_check_finds_state_between_fits(keeping, tmp_path):
    file = write(tmp_path / "mine.py", HOARDER.format(keep=KEEPING[keeping]))
    failed = [each.name for each in fairbench.check(f"{file}:Hoarder").checks if each.status == "failed"]
    assert "no state between fits" in failed


def test_a_method_that_keeps_rows_gets_no_rank_now_or_later(tmp_path):
    name = f"{write(tmp_path / 'mine.py', HOARDER.format(keep=KEEPING['every row']))}:Hoarder"
    options = {"quick": True, "dataset": "default", "out": tmp_path / "run", **QUICK}
    for found in (fairbench.benchmark(name, **options), fairbench.benchmark(**options)):
        assert found.failed and np.isnan(found.to_frame().set_index("method")["rank"]["mine.py:Hoarder"])
        assert "keeps state between fits" in " ".join(found.render().split())
    row = figures(fairbench.run(loans(), **RUN, methods=name))["mine.py:Hoarder"]
    assert row["status"] == "failed" and "keeps state" in row["reason"]


def test_a_model_that_is_kept_in_a_file_fails_the_check_and_gets_no_rank(tmp_path):
    keep = (
        "file = FILE.with_stem(str(X.shape[1])); "
        "rows = pickle.loads(file.read_bytes()) if file.exists() else dict(enumerate(zip(X, y))); "
        "file.exists() or file.write_bytes(pickle.dumps(rows))"
    )
    name = f"{write(tmp_path / 'mine.py', HOARDER.format(keep=keep))}:Hoarder"
    assert "no model kept in a file" in [each.name for each in fairbench.check(name).checks if each.status == "failed"]
    found = fairbench.benchmark(name, quick=True, dataset="default", out=tmp_path / "run", **QUICK)
    assert found.failed and "every training label is reversed" in " ".join(found.render().split())


def test_a_setting_that_no_file_shows_is_noticed_by_a_refit(tmp_path, monkeypatch):
    source = CUTTER.format(top="import os", inside="CUT = float(os.environ['CUT'])")
    name = f"{write(tmp_path / 'mine.py', source)}:Cutter"
    scores = []
    for cut in ("-2", "0"):
        monkeypatch.setenv("CUT", cut)
        found = fairbench.benchmark(name, quick=True, dataset="default", out=tmp_path / "run", **QUICK)
        assert not found.failed
        scores.append(found.to_frame().set_index("method").frontier_score)
    assert scores[0]["mine.py:Cutter"] != scores[1]["mine.py:Cutter"]


def test_an_unseeded_method_runs_but_cannot_enter_the_benchmark(tmp_path):
    source = CUTTER.format(top="import numpy", inside="CUT = numpy.random.default_rng().normal(0, 0.2, 5).sum()")
    name = f"{write(tmp_path / 'mine.py', source)}:Cutter"
    assert not fairbench.run(loans(20_000), **RUN, methods=name).failed
    found = fairbench.benchmark(name, quick=True, dataset="default", out=tmp_path / "run", **QUICK)
    assert found.failed and "randomness from the seed" in " ".join(found.render().split())


@pytest.mark.parametrize("place", ["top", "inside"])
def test_each_file_imports_the_helper_beside_it(place, tmp_path, monkeypatch):
    source = CUTTER.format(**{"top": "", "inside": "", place: "from helper import CUT"})
    for folder, cut in ((tmp_path / "a", -2), (tmp_path / "b", 2), (tmp_path, 0)):
        write(folder / "helper.py", f"CUT = {cut}")
        write(folder / "mine.py", source)
    monkeypatch.syspath_prepend(tmp_path)  # as `python -m` does with the working folder
    methods = {name: f"{tmp_path / name}/mine.py:Cutter" for name in "ab"}
    results = fairbench.run(loans(), **RUN, methods={**methods, "unconstrained": "unconstrained"})
    assert favoured(results, "a") > favoured(results, "unconstrained") + 0.1 > favoured(results, "b") + 0.2


def test_two_helpers_of_one_name_cannot_serve_one_fit(tmp_path):
    method = write(tmp_path / "a" / "mine.py", CUTTER.format(top="from helper import CUT", inside=""))
    metric = write(tmp_path / "b" / "metric.py", "import helper\ndef cut(y, p, groups, weights): return helper.CUT")
    for folder in "ab":
        write(tmp_path / folder / "helper.py", "CUT = 0")
    with pytest.raises(InputError, match="both be imported as helper"):
        fairbench.run(loans(), **RUN, methods=f"{method}:Cutter", metrics=f"{metric}:cut")


@pytest.mark.parametrize("place", ["top", "inside"])
def test_editing_a_file_that_the_method_reads_refits_it(place, tmp_path, capfd):
    settings, log = tmp_path / "settings.json", tmp_path / "log.txt"
    reading = f"CUT = float(open({str(settings)!r}).read()); open({str(log)!r}, 'a+').write('x'); open({str(log)!r})"
    name = f"{write(tmp_path / 'mine.py', CUTTER.format(**{'top': '', 'inside': '', place: reading}))}:Cutter"
    options = {**RUN, "methods": name, "out": tmp_path / "run", "quiet": False}
    settings.write_text("-2")
    before = favoured(fairbench.run(loans(), **options, blind=[False, True]), "mine.py:Cutter")
    fairbench.run(loans(), **options)
    assert "0 of 4 cells" in capfd.readouterr().err
    settings.write_text("2")
    assert favoured(fairbench.run(loans(), **options), "mine.py:Cutter") < before - 0.3
    rows = fairbench.load_results(tmp_path / "run").to_frame().query("method != 'constant'")
    assert rows.set_index("blind").outdated.notna().to_dict() == {False: False, True: True}
    write_pack(tmp_path / "run", tmp_path / "pack")
    pack = RunFolder(tmp_path / "pack")
    assert not any(pack.read(key).files for entry in pack.manifest().entries for key in entry.cells)


def test_a_plugins_global_settings_do_not_reach_other_methods(tmp_path):
    top = "import torch; torch.set_default_dtype(torch.float64); CUT = 0"
    name = f"{write(tmp_path / 'mine.py', CUTTER.format(top=top, inside=''))}:Cutter"
    options = {**RUN, "repeats": 1}
    beside, alone = (fairbench.run(loans(), **options, methods=methods) for methods in ([name, "mindiff"], "mindiff"))
    assert not beside.failed and figures(beside)["mindiff"]["groups"] == figures(alone)["mindiff"]["groups"]


@pytest.mark.parametrize("name", ["hardt", "unconstrained", "Hardt"])
@pytest.mark.parametrize("method", ["reweighing", LogisticRegression()])
def test_a_built_in_name_is_refused(name, method, tmp_path):
    with pytest.raises(InputError, match="name of a built-in method"):
        fairbench.benchmark({name: method}, quick=True, out=tmp_path / "run")
    with pytest.raises(InputError, match="name of a built-in method"):
        fairbench.run(loans(), **RUN, methods={name: method})


def test_a_stored_entry_under_a_built_in_name_stands_beside_the_published_one(tmp_path):
    options = {"quick": True, "dataset": "default", "out": tmp_path, **QUICK}
    fairbench.benchmark({"mine": "reweighing"}, **options)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["entries"][-1]["method"] = "hardt"
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    rows = fairbench.benchmark(**options).to_frame().set_index("method")
    assert rows.origin["hardt"] == "built in"
    assert rows.frontier_score["hardt (entered)"] == pytest.approx(rows.frontier_score["reweighing"], abs=1e-5)


@pytest.mark.parametrize(
    "step",
    [
        make_column_transformer((OneHotEncoder(), ["city"]), remainder="passthrough"),
        FunctionTransformer(lambda rows: rows[["income", "age"]]),
    ],
)
def test_a_base_model_that_picks_columns_by_name_is_refused_at_once(step, tmp_path):
    with pytest.raises(InputError, match="picks columns by name.*Pass the classifier alone"):
        fairbench.run(loans(), **RUN, model=make_pipeline(step, LogisticRegression()), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_an_edit_that_breaks_the_method_shows_its_error_and_not_the_old_results(tmp_path):
    settings = tmp_path / "settings.json"
    source = CUTTER.format(top="", inside=f"CUT = float(open({str(settings)!r}).read())")
    options = {**RUN, "methods": f"{write(tmp_path / 'mine.py', source)}:Cutter", "out": tmp_path / "run", "repeats": 1}
    settings.write_text("0")
    assert not fairbench.run(loans(), **options).failed
    settings.write_text("zero")
    row = figures(fairbench.run(loans(), **options))["mine.py:Cutter"]
    assert row["status"] == "failed" and "could not convert" in row["reason"]
