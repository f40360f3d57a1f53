import signal
import subprocess

import psutil
import pytest

import faulty
from helpers import LOAN_OPTIONS, cli, command, figures, install_plugins


@pytest.fixture
def run_options(loans_csv, tmp_path, monkeypatch):
    install_plugins(tmp_path / "site", monkeypatch, faulty.SOURCE, faulty.PLUGINS)
    return ["run", "--data", loans_csv, *LOAN_OPTIONS, "--format", "json"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_plugin_that_crashes_or_hangs_fails_alone(run_options, tmp_path, jobs):
    methods = ",".join([*faulty.REASONS, "steady"])
    done = cli(
        *run_options, "--methods", methods, "--repeats", 1, "--jobs", jobs, "--time-limit", 4, cwd=tmp_path, status=1
    )
    faulty.assert_each_failed_alone(figures(done.stdout))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_after_an_interrupt_nothing_lingers_and_the_figures_are_the_same(run_options, tmp_path, stop):
    options = [*run_options, "--methods", "zafar,gated", "--repeats", 2, "--jobs", 2, "--out"]
    (tmp_path / "site" / "closed").touch()
    # A shell's background jobs inherit an ignored SIGINT.
    run = psutil.Popen(
        command(*options, tmp_path / "run"),
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    faulty.wait_until(
        lambda: len(list(tmp_path.glob("site/started-*"))) == 2 and list(tmp_path.glob("run/cells/*.json"))
    )
    workers = run.children(recursive=True)
    run.send_signal(stop)
    assert "Traceback" not in run.communicate(timeout=60)[1]
    assert len(workers) >= 2
    faulty.wait_until(lambda: faulty.gone(workers), 20)

    (tmp_path / "site" / "closed").unlink()
    resumed = cli(*options, tmp_path / "run")
    assert "6 of 6 cells" not in resumed.stderr
    assert figures(resumed.stdout) == figures(cli(*options, tmp_path / "undisturbed").stdout)


def test_a_plugin_that_does_not_load_stops_nothing_else(tmp_path, monkeypatch):
    install_plugins(tmp_path, monkeypatch, "import ctypes; ctypes.string_at(0)", {"crash": "X", "typo": "absent:X"})
    rows = figures(
        cli(
            "run",
            "--dataset",
            "toy",
            "--methods",
            "crash,typo,hardt",
            "--format",
            "json",
            "--jobs",
            1,
            cwd=tmp_path,
            status=1,
        ).stdout
    )
    assert "SIGSEGV" in rows["crash"]["reason"] and "No module named 'absent'" in rows["typo"]["reason"]
    assert rows["hardt"]["status"] == "ok"
    listing = cli("methods").stdout
    assert "could not be loaded" in listing and "Hardt, Price and Srebro" in listing


def test_two_plugins_with_one_name_are_an_error(tmp_path, monkeypatch):
    install_plugins(tmp_path, monkeypatch, faulty.SOURCE, {"hardt": "Steady"})
    assert "Two plugins are named 'hardt'" in cli("methods", status=2).stderr
