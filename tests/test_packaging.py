"""The package as users get it: from a wheel or a git URL, outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from forking import run_python
from helpers import LOAN_OPTIONS, ROOT, cli, figures

PIP_INSTALL = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation"]


def run(*arguments, **options):
    return subprocess.run(list(map(str, arguments)), check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.real_processes
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_package_runs(origin, tmp_path, monkeypatch):
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)  # by way of the sdist
        requirement = next(tmp_path.glob("*.whl"))
    elif (ROOT / ".git").exists():
        requirement = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    run(*PIP_INSTALL, "--target", tmp_path / "site", requirement)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    code = (
        "import fairbench, fairbench_methods as m, fairbench_datasets as d; print(fairbench.__file__, "
        "m.__file__, d.__file__)"
    )
    assert run(sys.executable, "-c", code, cwd=tmp_path).count(str(tmp_path)) == 3
    assert (
        "hardt"
        in cli("run", "--dataset", "german", "--methods", "hardt", "--jobs", 1, "--out", "run", cwd=tmp_path).stdout
    )
    assert "hedged" in cli("benchmark", cwd=tmp_path).stdout
    cli("report", "run", cwd=tmp_path)
    assert (tmp_path / "run" / "report" / "index.html").exists()


def test_the_example_plugin_installs_conforms_and_reaches_the_leaderboard(loans_csv, tmp_path, monkeypatch):
    example = shutil.copytree(ROOT / "examples" / "reductions", tmp_path / "example")
    run(*PIP_INSTALL, "--target", tmp_path / "site", example)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    script = f"import runpy; runpy.run_path({str(next(example.glob('tests/test_*.py')))!r})['test_conforms']()"
    assert run_python(["-c", script]).returncode == 0
    options = [
        "--methods",
        "reductions,unconstrained",
        "--criterion",
        "demographic_parity",
        "--repeats",
        1,
        "--test-size",
        0.3,
        "--jobs",
        1,
    ]
    rows = figures(cli("run", "--data", loans_csv, *LOAN_OPTIONS, *options, "--format", "json", cwd=tmp_path).stdout)
    assert rows["reductions"]["randomised"] and rows["reductions"]["rank"] == 1
    assert rows["reductions"]["parity_gap"] < rows["unconstrained"]["parity_gap"] / 2
