"""What Windows and Intel Macs need. These run on Linux, and so stand in for those systems as far as they can."""

import os
import subprocess
import tomllib
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement

from fairbench.support import sandbox
from helpers import LOAN_OPTIONS, ROOT, cli, figures

WITHOUT_TORCH = """
from importlib.machinery import PathFinder

find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "torch" else find(name, *rest)
"""


def test_a_checkout_with_windows_line_ends_has_scripts_that_run(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    subprocess.run(
        ["git", "-c", "core.autocrlf=true", "checkout-index", "-a", f"--prefix={tmp_path}/"], cwd=ROOT, check=True
    )
    scripts = [*(tmp_path / "scripts").iterdir(), tmp_path / ".ci" / "run"]
    assert len(scripts) > 5 and not any(b"\r" in path.read_bytes() for path in scripts)


@pytest.mark.parametrize(("machine", "needs_torch"), [("x86_64", False), ("arm64", True)])
def test_an_intel_mac_installs_without_torch(machine, needs_torch):
    required = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    mac = {"sys_platform": "darwin", "platform_machine": machine}
    assert ("torch" in [each.name for each in required if not each.marker or each.marker.evaluate(mac)]) == needs_torch


@pytest.mark.real_processes
def test_without_torch_everything_but_the_networks_works(loans_csv, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(WITHOUT_TORCH)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    options = ["--data", loans_csv, *LOAN_OPTIONS, "--repeats", 1, "--train-rows", 200, "--out", tmp_path / "run"]
    rows = figures(cli("run", *options, "--format", "json").stdout)
    skipped = {name for name, row in rows.items() if row["status"] != "ok"}
    assert skipped == {"adversarial", "fairbatch", "fairret", "frappe", "mindiff"} and len(rows) > 20
    assert all("needs torch" in rows[name]["reason"] for name in skipped)
    assert "needs torch" in cli("run", *options, "--model", "mlp", status=2).stderr


def test_on_windows_workers_start_in_a_process_group_of_their_own(monkeypatch):
    started = {}
    monkeypatch.setattr(sandbox, "POSIX", False)
    monkeypatch.setattr(
        sandbox, "subprocess", SimpleNamespace(Popen=lambda command, **given: started.update(given), PIPE=-1)
    )
    sandbox.Sandbox()
    assert started["creationflags"] == 0x200 and not started["start_new_session"]
