"""What the text formats say, and in which order. Each format only sets these parts in its own way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fairbench.leaderboards.across import compare
from fairbench.leaderboards.curves import curves
from fairbench.leaderboards.leaderboard import Leaderboard
from fairbench.reports import findings, grids, notes, summary
from fairbench.reports.answer import plain_answer
from fairbench.reports.curves import grid as curve_grid
from fairbench.reports.grid import Grid
from fairbench.reports.wording import describe_data


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: list[str]


Block = Heading | str | Bullets | Grid | Leaderboard


def boards(tables: Sequence[Leaderboard], groups: bool) -> Iterator[Block]:
    for table in tables:
        yield Heading(findings.title(table))
        if plain := plain_answer(table):
            yield f"Is there a fairer model? {plain.headline}"
            yield Grid("", plain.header, plain.lines)
            yield " ".join(plain.sentences) + (f" To save it: export {plain.command}" if plain.command else "")
        yield ("On the leaderboard: " if plain else "") + findings.verdict(table)
        yield " ".join(findings.conditions(table))
        yield table
        yield Bullets(list(notes.remarks(table)))
        yield " ".join([findings.rules(table), *describe_data(table.data)])
        yield from grids.comparisons(table)
        yield from grids.group_grids(table) if groups else ()
    for comparison in (each for each in compare(tables) if len(each.voting) > summary.FEWEST_BOARDS):
        standings = summary.standings_grid(comparison)
        yield from (Heading(standings.title), summary.verdict(comparison), Grid("", standings.header, standings.lines))
    yield from map(curve_grid, curves(tables))
    yield grids.legend(tables)


def over_splits(tables: Sequence[Leaderboard]) -> Iterator[Block]:
    for table in tables:
        yield from (Heading(findings.title(table)), grids.over_splits_grid(table))


def summaries(tables: Sequence[Leaderboard]) -> Iterator[Block]:
    for comparison in compare(tables):
        whole = summary.grid(comparison)
        yield from (Heading(whole.title), summary.verdict(comparison), Grid("", whole.header, whole.lines, whole.note))
