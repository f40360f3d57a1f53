"""No command overwrites what it did not write, and what is made to be shared holds no path."""

import stat
import zipfile

import pytest

import fairbench
from boards import FAIR, board
from fairbench import InputError
from fairbench.api.packs import write_pack
from fairbench.api.results import Results
from fairbench.support.text import command_without_folders, without_folders
from helpers import LOAN_OPTIONS, ROOT, cli

STORED = ROOT / "tests" / "fixtures" / "format-1"


def results(*names):
    return Results([board({"hardt": [FAIR]}, name=name, repeats=2) for name in names])


def listed(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("index.html", lambda out, force: results("a").report(out, force=force)),
        ("equalized_odds-logistic.md", lambda out, force: write_pack(STORED / "run", out, force)),
        ("model", lambda out, force: fairbench.load_model(STORED / "hardt.fairbench").save(out / "model", force=force)),
    ],
)
def test_a_users_file_is_replaced_only_by_force_and_keeps_its_mode(tmp_path, name, write):
    (tmp_path / name).write_text("mine")
    (tmp_path / name).chmod(0o600)
    with pytest.raises(InputError, match="--force"):
        write(tmp_path, False)
    assert listed(tmp_path) == {name} and (tmp_path / name).read_text() == "mine"
    write(tmp_path, True)
    write(tmp_path, False)
    assert (tmp_path / name).read_bytes() != b"mine" and stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600


def test_rebuilding_a_site_removes_its_earlier_pages_and_nothing_else(tmp_path):
    results("secret", "b").report(tmp_path / "site")
    (tmp_path / "site" / "figures" / "logo.svg").write_text("mine")
    results("b").report(tmp_path / "site")
    results("b").report(tmp_path / "fresh")
    assert listed(tmp_path / "site") == listed(tmp_path / "fresh") | {"figures/logo.svg"}


def test_a_run_leaves_another_programs_manifest_alone(loans_csv, tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "my app"}')
    cli("run", "--data", loans_csv, *LOAN_OPTIONS, "--methods", "constant", "--out", tmp_path, status=2)
    assert (tmp_path / "manifest.json").read_text() == '{"name": "my app"}'


def test_a_pack_a_site_and_a_model_hold_no_path(loans_csv, tmp_path):
    options = ["--methods", "hardt", "--repeats", 2, "--jobs", 1, f"--out={tmp_path}/run"]
    cli("run", "--data", loans_csv, *LOAN_OPTIONS, *options)
    cli("pack", "run", "--out", "shared/pack", cwd=tmp_path)
    cli("report", "run", "--out", "shared/site", cwd=tmp_path)
    export = ["export", "pack", "--method", "hardt", "--out", "model"]
    assert "--data" in cli(*export, cwd=tmp_path / "shared", status=2).stderr
    cli(*export, "--data", loans_csv, cwd=tmp_path / "shared")
    contents = [path.read_bytes() for path in (tmp_path / "shared").rglob("*") if path.is_file()]
    for name in ("model", "pack/run.zip"):
        with zipfile.ZipFile(tmp_path / "shared" / name) as archive:
            contents += map(archive.read, archive.namelist())
    assert b"--data loans.csv" in b"".join(contents)
    assert not any(part.encode() in content for content in contents for part in (tmp_path.name, str(ROOT)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "python -m fairbench run --data '/home/a b/x.csv' --out=../y/run",
            "python -m fairbench run --data x.csv --out=run",
        ),
        (r"python -m fairbench run --data 'C:\Users\me\x.csv'", "python -m fairbench run --data x.csv"),
        ("python -m fairbench run --suite runs/published.toml", "python -m fairbench run --suite runs/published.toml"),
        ("fairbench.run(dataset='/home/a b/card.toml')", "fairbench.run(dataset='card.toml')"),
    ],
)
def test_commands_lose_their_folders(text, expected):
    assert command_without_folders(text) == expected


def test_messages_lose_their_folders_and_nothing_else():
    assert (
        without_folders("No such file: '/home/me/w.npy' (see https://a.org/b, 1/2)")
        == "No such file: 'w.npy' (see https://a.org/b, 1/2)"
    )
