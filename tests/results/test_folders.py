"""Stored runs: those of every released format open whole, and several can be shown together."""

import json
import shutil

import pandas as pd
import pytest

import fairbench
from fairbench import InputError
from fairbench.reports.pack import write_pack
from helpers import ROOT, figures

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1 / "run", tmp_path / "run")


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("name", ["run", "packed"])
def test_format_1_folders_open(name):
    found = fairbench.load_results(FORMAT_1 / name).to_frame()
    expected = pd.read_csv(FORMAT_1 / "leaderboard.csv")
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False)


@pytest.mark.parametrize("method", ["hardt", "zafar", "decoupled", "adversarial", "prejudice-remover"])
def test_format_1_models_decide_as_they_did(method):
    rows = pd.read_csv(FORMAT_1 / "decisions.csv")
    assert (
        fairbench.load_model(FORMAT_1 / f"{method}.fairbench").predict(rows).decision.tolist() == rows[method].tolist()
    )


def test_format_1_suite_and_card_still_run(tmp_path):
    rows = figures(fairbench.run_suite(FORMAT_1 / "suite.toml", out=tmp_path, jobs=1, quiet=True))
    assert {name: row["status"] for name, row in rows.items()} == dict.fromkeys(
        pd.read_csv(FORMAT_1 / "leaderboard.csv").method, "ok"
    )


def test_a_newer_format_and_a_damaged_manifest_are_refused(folder):
    edit_manifest(folder, lambda manifest: manifest.update(format=99, entries="laid out anew"))
    with pytest.raises(InputError, match="format version 99.*Upgrade"):
        fairbench.load_results(folder)
    (folder / "manifest.json").write_text('{"format": 1, "entr')
    with pytest.raises(InputError, match="damaged"):
        fairbench.load_results(folder)


def test_a_pack_holds_the_same_figures(folder, tmp_path):
    write_pack(folder, tmp_path / "pack")
    assert figures(fairbench.load_results(tmp_path / "pack")) == figures(fairbench.load_results(folder))
    assert "| hardt |" in (tmp_path / "pack" / "equalized_odds-logistic.md").read_text()


def test_a_name_with_two_results_is_shown_twice(folder):
    def swap(manifest):
        entries = {entry["method"]: entry for entry in manifest["entries"]}
        entries["hardt"]["cells"] = entries["zafar"]["cells"]

    edit_manifest(folder, swap)
    rows = figures(fairbench.load_results(FORMAT_1 / "packed", folder))
    assert set(rows) == {*figures(fairbench.load_results(folder)), "hardt (run)"}
    assert rows["hardt (run)"]["accuracy"] == rows["zafar"]["accuracy"] != rows["hardt"]["accuracy"]


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("protocol", {"seed": 4}, r"protocol differs \(seed 0 against 4\)"),
        (
            "summary",
            {"fingerprint": "0", "protected": ["city"]},
            r"data differ \(protected \['sex'\] against \['city'\]",
        ),
    ],
)
def test_folders_that_differ_are_refused_with_the_difference(folder, part, change, message):
    edit_manifest(folder, lambda manifest: manifest["datasets"]["loans"][part].update(change))
    with pytest.raises(InputError, match=message):
        fairbench.load_results(FORMAT_1 / "run", folder)
