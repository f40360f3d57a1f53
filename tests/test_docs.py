"""The docs' commands and code work as typed."""

import os
import re
import runpy
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

import fairbench
from fairbench.plugins import registry
from fairbench.running.suite import read_suite
from fairbench.store.keys import declared_code
from helpers import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- from (\S+) -->\n)?```(bash|python|toml)\n(.*?)```", re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_the_blocks_run(page, tmp_path):
    for folder in ("examples", "runs/published"):
        (tmp_path / folder).parent.mkdir(exist_ok=True)
        (tmp_path / folder).symlink_to(ROOT / folder)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        # What a page installs goes to a scratch folder, and nothing is fetched.
        "PYTHONPATH": str(tmp_path / "installed"),
        "PIP_TARGET": str(tmp_path / "installed"),
        "PIP_NO_DEPS": "1",
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one the other way round
    }
    blocks = BLOCK.findall(page.read_text())
    script = "".join(
        code for source, language, code in blocks if language == "python" and not (source or code[0] == "#")
    )
    commands = [[sys.executable, "-c", script]] if script else []
    for source, language, code in blocks:
        if source:
            assert code in (ROOT / source).read_text()
        elif language != "bash" and code[0] == "#":  # a file, named in its first line
            (tmp_path / code.splitlines()[0].removeprefix("# ")).write_text(code)
        elif language == "bash":
            commands.append(["bash", "-ec", code])
    for command in commands:
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_published_run_is_whole_and_marks_what_is_outdated():
    boards = fairbench.load_results(ROOT / "runs" / "published").boards
    asked = {
        (source.reference, criterion, model, blind)
        for experiment, sources in read_suite(ROOT / "runs" / "published.toml")
        for source, criterion, model, blind in product(
            sources, experiment.criteria, experiment.models, experiment.blind
        )
    }
    assert {tuple(board.axes.values())[:4] for board in boards} == asked
    for board in boards:
        assert board.repeats == (10 if board.record.protocol.design == "draws" else 5)
        for series in board.series:
            facts = series.entry.facts
            assert series.status == ("skipped" if board.blind and facts.needs_group else "ok")
            is_current = facts.code == declared_code(facts.plugin, registry.load(facts.plugin).revision)
            assert series.status == "skipped" or is_current != bool(series.entry.outdated)


def test_what_is_generated_is_up_to_date(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    for path, content in runpy.run_path(ROOT / "scripts" / "update_readme.py")["generated"]().items():
        assert path.read_text(encoding="utf-8") == content, "run scripts/update_readme.py"
