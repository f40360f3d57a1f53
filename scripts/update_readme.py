"""Rewrite the README's Adult table and frontier plot from runs/published."""

from pathlib import Path

import fairbench
from fairbench.reports import cells, figures, findings, markup, plots
from fairbench.results.leaderboard import Leaderboard, narrow

ROOT = Path(__file__).parent.parent
START, END = "<!-- table: written by scripts/update_readme.py -->", "<!-- end of table -->"
COLUMNS = ("rank", "method", "accuracy", "FPR gap", "FNR gap", "objective", "notes")


def adult() -> Leaderboard:
    tables = fairbench.load_results(ROOT / "runs" / "published").leaderboards
    return narrow(tables, "adult", "equalized_odds", "logistic")[0]


def with_table(readme: str, table: Leaderboard) -> str:
    header, rows = cells.flat_grid(table)
    grid = markup.markdown_grid(list(COLUMNS), [[row[header.index(name)] for name in COLUMNS] for row in rows])
    before, after = readme[: readme.index(START)], readme[readme.index(END) :]
    return f"{before}{START}\n{grid}\n\n{markup.escape_markdown(findings.verdict(table))}\n{after}"


if __name__ == "__main__":
    leaderboard, page = adult(), ROOT / "README.md"
    page.write_text(with_table(page.read_text(encoding="utf-8"), leaderboard), encoding="utf-8")
    figures.save(plots.frontier_figure(leaderboard)[0], ROOT / "docs" / "figures" / "adult-frontier", ("svg",))
