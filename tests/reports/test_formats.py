import csv
import io
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from boards import FAIR, POOR, UNFAIR, board
from fairbench.api import Results
from helpers import require_program

NAMES = ["=SUM(A1)", "<b>x</b>|*y*_z_ `q`", r"50% & $5 #1 {\bad} ~^", "[link](a) Größe 日本", "@cmd\x1b[31m"]


@pytest.fixture(scope="module")
def results():
    methods = dict(zip(NAMES, ([FAIR], [POOR], [UNFAIR], [FAIR], [POOR]), strict=True))
    boards = [board(methods, name=name) for name in NAMES[:3]]
    boards[0].record.summary.groups[0].name = NAMES[2]
    return Results(boards)


def test_the_terminal_table_fits_and_carries_no_control_code(results):
    for text in (results.render(groups=True), results.within(0.05).render()):
        assert max(map(len, text.splitlines())) <= 100
        assert "\x1b" not in text


@pytest.mark.parametrize("groups", [False, True])
def test_csv_holds_no_formula(results, groups):
    rows = list(csv.DictReader(io.StringIO(results.render("csv", groups=groups))))
    assert {"'=SUM(A1)", NAMES[1]} < {row["method"] for row in rows}
    assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "@", "+"))]


def test_markdown_renders_names_as_they_are(results):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(results.render("markdown", groups=True))
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    assert set(NAMES[:4]) <= {"".join(child.content for child in children) for children in inline}


def test_latex_compiles_and_shows_the_names(results, tmp_path):
    require_program("pdflatex")
    body = results.render("latex", groups=True)
    assert r"\toprule" in body
    (tmp_path / "t.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{chr(10)}{body}\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "t.tex"], cwd=tmp_path, capture_output=True, errors="replace"
    )
    assert done.returncode == 0, done.stdout[-1500:]
    if shutil.which("pdftotext"):
        text = subprocess.run(["pdftotext", "t.pdf", "-"], cwd=tmp_path, capture_output=True, text=True).stdout
        assert "50% & $5 #1" in text and "<b>x</b>" in text
