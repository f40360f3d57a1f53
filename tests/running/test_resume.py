import json
import subprocess

import pytest

import fairbench
from fairbench import InputError
from fairbench.support import writing
from helpers import LOAN_OPTIONS, LOANS, cli, command, figures, install_plugins, loans

PLUGIN = """
    from fairbench import Method
    from shared_numerics import CUT

    class Rule:
        def __init__(self, setting): pass
        def fit(self, X, y, *, sensitive_features): pass
        def predict(self, X): return X[:, 1] > CUT

    METHOD = Method(build=Rule)
"""


def run(data, out, methods="unconstrained", **options):
    return fairbench.run(data, **(LOANS | {"repeats": 2, "jobs": 1} | options), methods=methods, out=out)


def computed(capsys):
    return int(capsys.readouterr().err.split(" cells to compute")[0].splitlines()[-1].split()[0])


def test_running_again_fits_nothing_and_a_new_method_only_itself(tmp_path, capsys):
    first = run(loans(), tmp_path)
    assert computed(capsys) == 4
    assert run(loans(), tmp_path).render("json") == first.render("json")
    assert computed(capsys) == 0
    run(loans(), tmp_path, "hardt")
    assert computed(capsys) == 2
    assert set(figures(fairbench.load_results(tmp_path))) == {"constant", "unconstrained", "hardt"}
    with pytest.raises(InputError, match=r"other settings \(seed 0 against 1\)"):
        run(loans(), tmp_path, seed=1)


def test_an_edit_to_code_recomputes_just_that_method(tmp_path, monkeypatch, capsys):
    install_plugins(tmp_path / "site", monkeypatch, PLUGIN, {"rule": "METHOD"})
    accuracies = []
    for source, expected in (("CUT = 0.0", 6), ("CUT = 0.0  # a remark", 0), ("CUT = 1.0", 2)):
        (tmp_path / "site" / "shared_numerics.py").write_text(source)
        run(loans(), tmp_path / "run", ["rule", "unconstrained"])
        assert computed(capsys) == expected
        accuracies.append(figures(fairbench.load_results(tmp_path / "run"))["rule"]["accuracy"])
    assert accuracies[0] == accuracies[1] != accuracies[2]

    (tmp_path / "site" / "shared_numerics.py").write_text("CUT = 2.0")
    run(loans(), tmp_path / "run", "unconstrained")
    assert "Marked as outdated until they are run again: rule on data" in capsys.readouterr().err
    kept = figures(fairbench.load_results(tmp_path / "run"))["rule"]
    assert (kept["accuracy"], kept["outdated"]) == (accuracies[2], "the method has changed since this run")


def test_with_a_revision_neither_an_edit_nor_a_librarys_version_outdates_anything(tmp_path, monkeypatch, capsys):
    for cut, revision, numpy, expected in ((0, 1, "2.0", 4), (1, 1, "9.9", 0), (1, 2, "9.9", 2)):
        source = PLUGIN.replace("build=Rule", f"build=Rule, revision={revision}")
        source += f"    from importlib import metadata; metadata.version = lambda name: '{numpy}'\n"
        source += "    from fairbench.plugins import libraries; libraries.version.cache_clear()"
        install_plugins(tmp_path / "site", monkeypatch, source, {"rule": "METHOD"})
        (tmp_path / "site" / "shared_numerics.py").write_text(f"CUT = {cut}")
        results = run(loans(), tmp_path / "run", "rule")
        assert computed(capsys) == expected
    assert results.leaderboards[0].find("rule").outcomes[0].versions["numpy"] == "9.9"


def test_more_repeats_refit_nothing_and_runs_join_on_the_splits_that_they_share(tmp_path, capsys):
    two = figures(run(loans(), tmp_path / "a"))
    run(loans(), tmp_path / "a", repeats=7)
    assert capsys.readouterr().err.count("10 of 14 cells") == 1
    run(loans(), tmp_path / "a")
    assert figures(fairbench.load_results(tmp_path / "a"))["unconstrained"]["repeats"] == 7
    run(loans(), tmp_path / "b", "hardt")
    joined = fairbench.load_results(tmp_path / "a", tmp_path / "b")
    assert figures(joined)["unconstrained"]["objective"] == two["unconstrained"]["objective"]
    assert "The table uses the 2 that all have" in joined.render() and "A quick look" in joined.render()


def test_other_groups_files_and_views_stay_listed_side_by_side(loans_csv, tmp_path, capsys):
    out, twin = tmp_path / "run", tmp_path / "other" / "loans.csv"
    twin.parent.mkdir()
    loans(seed=1).to_csv(twin, index=False)
    for _ in range(2):
        first = figures(run(loans_csv, out))
        run(loans_csv, out, protected="city")
        run(twin, out)
        run(loans_csv, out, blind=True)
    assert capsys.readouterr().err.count("0 of 4 cells") == 4
    results = fairbench.load_results(out)
    listed = {(row.dataset, row.blind, row.outdated) for row in results.to_frame().itertuples()}
    assert listed == {
        ("loans", False, None),
        ("loans-by-city", False, None),
        ("loans-2", False, None),
        ("loans", True, None),
    }
    assert figures(results.only(dataset="loans", blind=False)) == first


def test_an_edit_to_a_card_recomputes_only_if_the_data_change(loans_csv, capsys):
    card, out = loans_csv.with_name("card.toml"), loans_csv.with_name("run")
    text = 'files = [{ name = "loans.csv" }]\ntarget = "status"\npositive = "default"\nprotected = "sex"\n'
    for extra, method, expected in (("", "hardt", 2), ('title = "Ours"', "hardt", 0), ('drop = ["age"]', "zafar", 2)):
        card.write_text(text + extra)
        fairbench.run(dataset=str(card), methods=method, repeats=1, jobs=1, out=out)
        assert computed(capsys) == expected
    rows = fairbench.load_results(out).to_frame().set_index("method")
    assert (rows.dataset["zafar"], rows.dataset["hardt"]) == ("card", "card-earlier")
    assert rows.outdated["hardt"] == "the data have changed since this run"
    assert fairbench.load_results(out).entry("zafar")[1].data.name == "card"


def test_damaged_cells_never_reach_a_table_and_are_recomputed(tmp_path, capsys):
    before = figures(run(loans(), tmp_path))
    entry = json.loads((tmp_path / "manifest.json").read_text())["entries"][1]
    cut, altered = (tmp_path / "cells" / f"{key}.json" for key in entry["cells"])
    cut.write_text(cut.read_text()[:80])
    altered.write_text(altered.read_text().replace('"test":[', '"test":[1'))
    row = figures(fairbench.load_results(tmp_path))["unconstrained"]
    assert (row["status"], row["accuracy"]) == ("failed", None)
    assert "2 of 2 repeats are unfinished or damaged" in row["reason"]
    capsys.readouterr()
    assert figures(run(loans(), tmp_path)) == before
    assert computed(capsys) == 2


def test_a_full_disk_loses_no_finished_cell(tmp_path, monkeypatch, capsys):
    room = iter(range(3))  # for the manifest and two cells

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(writing.os, "fsync", fsync)
        with pytest.raises(InputError, match="No space left on device"):
            run(loans(), tmp_path)
    assert [path.suffix for path in (tmp_path / "cells").iterdir()] == [".json"] * 2
    assert figures(fairbench.load_results(tmp_path))["constant"]["status"] == "failed"
    capsys.readouterr()
    resumed = run(loans(), tmp_path)
    assert computed(capsys) == 2
    assert figures(resumed) == figures(run(loans(), None))


def test_two_runs_can_share_a_folder(loans_csv):
    out = loans_csv.with_name("run")
    shared = ["run", "--data", loans_csv, *LOAN_OPTIONS, "--jobs", 1, "--repeats", 3, "--out", out, "--methods"]
    runs = [
        subprocess.Popen(command(*shared, names), stdout=subprocess.DEVNULL)
        for names in ("hardt,zafar", "zafar,reweighing")
    ]
    assert [each.wait(200) for each in runs] == [0, 0]
    alone = run(loans_csv, None, ["hardt", "zafar", "reweighing"], repeats=3)
    assert figures(cli("leaderboard", out, "--format", "json").stdout) == figures(alone)


def test_after_the_data_change_no_result_stands_under_another_rates_name(tmp_path):
    for seed, rate in ((0, 0.3), (0, 0.6), (1, 0.6), (1, 0.3), (0, 0.3)):
        run(loans(seed=seed), tmp_path, "constant", favourable="repaid", rate=rate, repeats=1)
    rows = fairbench.load_results(tmp_path).to_frame()
    assert len(rows) == 4 and rows[rows.outdated.isna()].dataset.tolist() == ["data"]
    assert all(str(row.rate) in row.dataset for row in rows.itertuples() if "rate" in row.dataset)


def test_an_aware_run_keeps_what_a_blind_one_found_out_about_proxies(loans_csv, tmp_path):
    found = run(loans_csv, tmp_path, blind=True).boards[0].record.group_auc
    run(loans_csv, tmp_path)
    assert 0 < found == fairbench.load_results(tmp_path).boards[0].record.group_auc
