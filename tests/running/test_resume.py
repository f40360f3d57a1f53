import json
import subprocess

import pytest

import fairbench
from fairbench import InputError, writing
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
    assert "code changed: rule on data" in capsys.readouterr().err
    assert set(figures(fairbench.load_results(tmp_path / "run"))) == {"constant", "unconstrained"}


def test_an_edit_to_a_card_recomputes_only_if_the_data_change(loans_csv, capsys):
    card, out = loans_csv.with_name("card.toml"), loans_csv.with_name("run")
    text = 'files = [{ name = "loans.csv" }]\ntarget = "status"\npositive = "default"\nprotected = "sex"\n'
    for extra, method, expected in (("", "hardt", 2), ('title = "Ours"', "hardt", 0), ('drop = ["age"]', "zafar", 2)):
        card.write_text(text + extra)
        fairbench.run(dataset=str(card), methods=method, repeats=1, jobs=1, out=out)
        assert computed(capsys) == expected
    assert set(figures(fairbench.load_results(out))) == {"constant", "zafar"}  # hardt saw other data


def test_damaged_cells_never_reach_a_table_and_are_recomputed(tmp_path, capsys):
    before = figures(run(loans(), tmp_path))
    entry = json.loads((tmp_path / "manifest.json").read_text())["entries"][1]
    cut, altered = (tmp_path / "cells" / f"{key}.json" for key in entry["cells"])
    cut.write_text(cut.read_text()[:80])
    altered.write_text(altered.read_text().replace('"test":[[[', '"test":[[[1'))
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
