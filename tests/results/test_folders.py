"""Stored runs: those of every released format open whole, and several can be shown together."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest

import fairbench
from fairbench import InputError
from fairbench.api.packs import write_pack
from fairbench.store.folder import RunFolder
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


@pytest.mark.parametrize("name", ["packed", "archived"])
def test_format_2_folders_open(name):
    stored = FORMAT_1.with_name("format-2")
    expected = pd.read_csv(stored / "splits.csv")
    found = fairbench.load_results(stored / name).splits().query("chosen")
    ordered = (each[expected.columns].sort_values(["method", "split"], ignore_index=True) for each in (found, expected))
    pd.testing.assert_frame_equal(*ordered, check_dtype=False)


def test_a_weighted_format_2_folder_with_a_current_model_opens():
    stored = FORMAT_1.with_name("format-2")
    found, expected = fairbench.load_results(stored / "weighted").to_frame(), pd.read_csv(stored / "weighted.csv")
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False)


def test_a_format_3_folder_opens():
    stored = FORMAT_1.with_name("format-3")
    fairbench.load_results(stored / "packed").to_frame().to_csv(text := io.StringIO())
    found, expected = pd.read_csv(io.StringIO(text.getvalue())), pd.read_csv(stored / "leaderboard.csv")
    pd.testing.assert_frame_equal(found[expected.columns], expected)


def test_a_format_1_folder_keeps_its_results_when_it_is_run_again(folder, capsys):
    before = figures(fairbench.load_results(folder))
    options = {
        "dataset": str(FORMAT_1 / "loans.toml"),
        "methods": ["unconstrained", "zafar", "decoupled"],
        "out": folder,
        "jobs": 1,
    }
    with pytest.raises(InputError, match="the design holdout against cross-fit; the holdout is --test-size 0.3"):
        fairbench.run(**options)
    fairbench.run(**options, repeats=2, test_size=0.3)
    assert "The earlier results stay listed as loans-earlier" in capsys.readouterr().err
    after = fairbench.load_results(folder)
    kept, anew = figures(after.only(dataset="loans-earlier")), figures(after.only(dataset="loans"))
    assert all(row["outdated"] for row in kept.values()) and not any(row["outdated"] for row in anew.values())
    assert {name: row["objective"] for name, row in kept.items()} == {
        name: row["objective"] for name, row in before.items()
    }


def test_the_format_1_suite_and_card_give_their_figures_under_the_holdout(tmp_path):
    suite = (FORMAT_1 / "suite.toml").read_text().replace("loans.toml", (FORMAT_1 / "loans.toml").as_posix())
    (tmp_path / "suite.toml").write_text(suite.replace("[protocol]", "[protocol]\ntest_size = 0.3"))
    fairbench.run_suite(tmp_path / "suite.toml", out=tmp_path / "run", jobs=1, quiet=True)
    edit_manifest(tmp_path / "run", lambda manifest: manifest["datasets"]["loans"].update(revision=2))
    found = fairbench.load_results(tmp_path / "run").to_frame()  # chosen by the pooled folds, as they were then
    expected = pd.read_csv(FORMAT_1 / "leaderboard.csv").query("method != 'adversarial'").set_index("method")
    figures_of = ["accuracy", "fpr_gap", "fnr_gap", "objective"]
    np.testing.assert_allclose(
        found.set_index("method").loc[expected.index, figures_of], expected[figures_of], atol=1e-6
    )
    assert not fairbench.run_suite(FORMAT_1 / "suite.toml", out=tmp_path / "as written", jobs=1, quiet=True).failed


def test_runs_of_different_protocol_revisions_are_refused_by_name(folder):
    with RunFolder(folder).editing() as manifest:
        manifest.datasets["loans"].revision = 7
    with pytest.raises(InputError, match="protocol revisions are 1 and 7"):
        fairbench.load_results(FORMAT_1 / "run", folder)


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


@pytest.mark.parametrize("source", [FORMAT_1 / "run", FORMAT_1.with_name("format-2") / "packed"])
def test_a_pack_holds_every_cell_exactly_and_repeats_its_bytes(source, tmp_path):
    for name in ("first", "again"):
        write_pack(source, tmp_path / name)
    before, after = RunFolder(source), RunFolder(tmp_path / "first")
    keys = [key for entry in before.manifest().entries for key in entry.cells]
    assert all(map(after.read, keys))
    assert [after.read(key) for key in keys] == [before.read(key) for key in keys]
    assert (tmp_path / "first" / "run.zip").read_bytes() == (tmp_path / "again" / "run.zip").read_bytes()


def test_a_damaged_pack_shows_no_figures(tmp_path):
    write_pack(FORMAT_1 / "run", tmp_path)
    content = bytearray((tmp_path / "run.zip").read_bytes())
    content[content.index(b"cells-0.txt") + 500] ^= 1
    (tmp_path / "run.zip").write_bytes(content)
    assert set(fairbench.load_results(tmp_path).to_frame().status) == {"failed"}
    (tmp_path / "run.zip").write_bytes(content[:-100])
    with pytest.raises(InputError, match="run.zip is missing or damaged"):
        fairbench.load_results(tmp_path)


def test_a_run_does_not_write_into_a_pack(tmp_path):
    write_pack(FORMAT_1 / "run", tmp_path)
    with pytest.raises(InputError, match="is a packed run"):
        fairbench.run(dataset=str(FORMAT_1 / "loans.toml"), methods="constant", out=tmp_path, jobs=1, quiet=True)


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
