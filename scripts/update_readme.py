"""Rewrite docs/findings.md, and the README's answers, Adult table and plot, from runs/published."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import fairbench
from fairbench.inference.statistics import Estimate
from fairbench.measures import CRITERIA
from fairbench.reports import cells, figures, findings, plots
from fairbench.reports.markdown import escape_markdown, markdown_grid
from fairbench.results.across import PAIRED, Comparison, Standing, compare, loss_on
from fairbench.results.leaderboard import Leaderboard
from fairbench.store.records import POST_PROCESSING, UNCONSTRAINED
from fairbench.wording import counted, difference, joined, number, signed
from fairbench.writing import write_atomically

ROOT = Path(__file__).parent.parent
START, END = "<!-- written by scripts/update_readme.py -->", "<!-- end of what it writes -->"
COLUMNS = ("rank", "method", "accuracy", "FPR gap", "FNR gap", "objective", "notes")
README_ROWS = 8

Families = dict[tuple[str, str, bool], Comparison]


def published() -> list[Leaderboard]:
    return fairbench.load_results(ROOT / "runs" / "published").leaderboards


def adult(tables: Sequence[Leaderboard]) -> Leaderboard:
    return next(table for table in tables if table.board.name == ["adult", "equalized_odds", "logistic"])


def pairs(first: Comparison, second: Comparison) -> list[tuple[Leaderboard, Leaderboard]]:
    """The data sets that both have, with a winner on either."""
    theirs = {table.data.name: table for table in second.tables}
    shared = [(table, theirs[table.data.name]) for table in first.tables if table.data.name in theirs]
    return [(a, b) for a, b in shared if a.winner or b.winner]


def paired(boards: Sequence[tuple[Leaderboard, Leaderboard]], method: str, other: str) -> Estimate:
    """A method's objective on each pair's first board, less the other's on the second."""
    return PAIRED.estimate(np.array([loss_on(a, a.find(method)) - loss_on(b, b.find(other)) for a, b in boards]))


def leader(family: Comparison) -> str:
    return family.standings[0].method


def post_processing(families: Families, criterion: str) -> Iterator[str]:
    aware = {model: each for (aim, model, blind), each in families.items() if aim == criterion and not blind}
    beaten = any(not each.tied for family in aware.values() for each in family.standings[1:] if is_hardt(each))
    boards = [table for family in aware.values() for table in family.voting]
    wins = [table for table in boards if any(row.versus_hardt == "better" for row in table.rows)]
    yield "Yes." if beaten else "Not overall." if wins else "Nothing is shown to."
    for model, family in sorted(aware.items(), reverse=True):
        rival = next(each.method for each in family.standings if not is_hardt(each))
        found = paired([(table, table) for table in family.voting], rival, POST_PROCESSING)
        yield (
            f"On {model}, the best rival of {POST_PROCESSING} is {rival}, at {difference(found)} over "
            f"{counted(len(family.voting), 'data set')}."
        )
    if wins:
        where = joined([f"{table.data.name} on {table.board.model}" for table in wins])
        yield f"It is shown to be beaten on {len(wins)} of these {len(boards)} leaderboards: {where}."
    else:
        yield f"Nor is it shown to be beaten on any one of these {len(boards)} leaderboards."


def is_hardt(standing: Standing) -> bool:
    return standing.method == POST_PROCESSING


def cost_of_blindness(families: Families, criterion: str) -> Iterator[str]:
    blind, aware = (families[criterion, "logistic", each] for each in (True, False))
    boards, methods = pairs(blind, aware), (leader(blind), leader(aware))
    found = paired(boards, *methods)
    costs = {pair[0].data.name: paired([pair], *methods).mean for pair in boards}
    dearest = max(costs, key=costs.__getitem__)
    yield f"{'About ' + number(found.mean, 2) if found.low > 0 else 'Nothing that is shown'}, on average."
    yield (
        f"The best blind method is at {difference(found)} from the best aware one, over "
        f"{counted(len(boards), 'data set')}. The median is {signed(float(np.median([*costs.values()])))}, and the "
        f"most {signed(costs[dearest])}, on {dearest}."
    )


def best_blind(families: Families, criterion: str) -> Iterator[str]:
    first, *rivals = families[criterion, "logistic", True].standings
    yield (
        f"{first.method}{', but not beyond doubt' if any(each.tied for each in rivals) else ''}. Over "
        f"{counted(first.boards, 'data set')}, it is shown to beat {sum(not each.tied for each in rivals) or 'none'} "
        f"of its {len(rivals)} rivals. Next come "
        f"{joined([f'{each.method} at {difference(each.behind)}' for each in rivals[:2]])}."
    )


def model_or_method(families: Families, criterion: str) -> Iterator[str]:
    if not (boosting := families.get((criterion, "boosting", False))):
        return
    boards = pairs(boosting, families[criterion, "logistic", False])
    own = [(table, table) for _, table in boards]
    model = paired(boards, POST_PROCESSING, POST_PROCESSING)
    others = {row.name for row in own[0][0].rows if row.facts.aim == CRITERIA[criterion]} - {POST_PROCESSING}
    typical = float(np.median([paired(own, name, POST_PROCESSING).mean for name in others]))
    yield "Yes." if abs(model.mean) > typical and model.low * model.high > 0 else "Not on this evidence."
    yield (
        f"Over {counted(len(boards), 'data set')}, boosting in place of logistic moves {POST_PROCESSING} by "
        f"{difference(model)}. On logistic, the median of the other methods that aim at this criterion is at "
        f"{signed(typical)} from it, and using no method at {difference(paired(own, UNCONSTRAINED, POST_PROCESSING))}."
    )


QUESTIONS = {
    "Does anything beat post-processing of the same model?": post_processing,
    "What does giving up the group cost?": cost_of_blindness,
    "Which blind method is best?": best_blind,
    "Does the base model matter more than the method?": model_or_method,
}


def answers(tables: Sequence[Leaderboard], criterion: str) -> str:
    families = {
        (board.criterion.name, board.model, board.blind): each
        for each in compare(tables)
        for board in [each.tables[0].board]
    }
    found = {question: " ".join(answer(families, criterion)) for question, answer in QUESTIONS.items()}
    return "\n".join(f"- **{question}** {escape_markdown(text)}" for question, text in found.items() if text)


def findings_page(tables: Sequence[Leaderboard]) -> str:
    rivals = [table.is_tied(row) for table in tables for row in table.ranked[1:]]
    with_winner = [table.is_tied(row) for table in tables if table.winner for row in table.ranked[1:]]
    parts = [
        f"{START}\n# Findings",
        "From [runs/published](../runs/published). Differences are in the objective, error plus gaps, so below 0 "
        "is better. "
        "Their 95% intervals are [paired over data sets](statistics.md#across-data-sets), and do not allow for "
        "having picked the best method.",
    ]
    for criterion in dict.fromkeys(table.board.criterion.name for table in tables):
        parts += [f"## {CRITERIA[criterion].label.capitalize()}", answers(tables, criterion)]
    lines = [
        [
            findings.setting(each.tables[0].board),
            str(len(each.tables)),
            str(len(each.voting)),
            leader(each) if each.standings else "",
        ]
        for each in compare(tables)
    ]
    parts += [
        "## What was run",
        markdown_grid(["leaderboards", "data sets", "with a winner", "first overall"], lines),
        (
            f"Of {len(rivals):,} ranked rivals, {np.mean(rivals):.0%} cannot be told from their leader; on the "
            f"leaderboards with a winner, {np.mean(with_winner):.0%}."
        ),
    ]
    return "\n\n".join(parts) + "\n"


def with_results(readme: str, tables: Sequence[Leaderboard]) -> str:
    table = adult(tables)
    grid = cells.flat_grid(table)
    lines = [
        line for place, line in enumerate(grid.lines) if place < README_ROWS or line[1] in (UNCONSTRAINED, "constant")
    ]
    parts = [
        answers(tables, "equalized_odds"),
        f"On Adult, {escape_markdown(findings.verdict(table))} The first {README_ROWS} rows and the baselines:",
        markdown_grid(list(COLUMNS), [[line[grid.header.index(name)] for name in COLUMNS] for line in lines]),
    ]
    return "{}{}\n{}\n{}".format(readme[: readme.index(START)], START, "\n\n".join(parts), readme[readme.index(END) :])


if __name__ == "__main__":
    leaderboards, page = published(), ROOT / "README.md"
    write_atomically(page, with_results(page.read_text(encoding="utf-8"), leaderboards))
    write_atomically(ROOT / "docs" / "findings.md", findings_page(leaderboards))
    plot = plots.frontier_figure(adult(leaderboards))[0]
    write_atomically(ROOT / "docs" / "figures" / "adult-frontier.svg", figures.to_bytes(plot, "svg"))
