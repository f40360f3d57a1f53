"""Leaderboards as rows of plain data, for JSON, CSV and DataFrames."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from fairbench.reports import findings
from fairbench.results.frontier import frontier
from fairbench.results.leaderboard import Leaderboard, Row


def flat_rows(tables: Sequence[Leaderboard]) -> list[dict[str, Any]]:
    return [_flat(table, row) for table in tables for row in table.rows]


def _flat(table: Leaderboard, row: Row) -> dict[str, Any]:
    values: dict[str, Any] = {
        **table.axes,
        "method": row.name,
        "status": row.series.status,
        "rank": row.rank,
        "repeats": sum(not outcome.error for outcome in row.series.outcomes),
    }
    values |= {name: figure.mean for name, figure in row.figures.items()}
    values |= {
        f"{name}_{part}": getattr(figure, part)
        for name, figure in row.figures.items()
        for part in ("low", "high", "sd")
    }
    values |= {
        "score": table.protocol.score,
        "strength": row.strength,
        "seconds": row.seconds,
        "winner": row is table.winner,
        "p_leader": row.p_leader,
        "close_to_leader": row.close_to_leader,
        "versus_hardt": row.versus_hardt,
        "p_hardt": row.p_hardt,
        "noise_floor": sum(table.noise_floors.values()) if table.noise_floors else None,
        "max_gap": table.max_gap,
        "repeats_within_budget": None if table.max_gap is None else row.repeats_within_budget,
        "unranked_because": row.unranked_because,
        "nearly_constant": bool(row.constant_repeats),
        "levels_down": bool(row.levelled_down),
        "randomised": row.randomised,
        "needs_group": row.facts.needs_group,
        "aim": row.facts.aim,
        "base_model": row.facts.base_model,
        "failed_candidates": len(row.dropped),
        "reason": row.series.problem,
        "notes": "; ".join(findings.row_notes(table, row)),
    }
    return _defined(values)


def _defined(values: dict[str, Any]) -> dict[str, Any]:
    return {name: None if isinstance(value, float) and math.isnan(value) else value for name, value in values.items()}


def group_rows(table: Leaderboard, row: Row) -> list[dict[str, Any]]:
    if not row.ok:
        return []
    figures = row.by_group()
    return [
        _defined({"group": group.name, **{name: float(values[place]) for name, values in figures.items()}})
        for place, group in enumerate(table.data.groups)
    ]


def flat_group_rows(tables: Sequence[Leaderboard]) -> list[dict[str, Any]]:
    return [
        {**table.axes, "method": row.name, **group}
        for table in tables
        for row in table.rows
        for group in group_rows(table, row)
    ]


def as_json(tables: Sequence[Leaderboard]) -> str:
    rows = [
        {
            **_flat(table, row),
            "strengths": row.strengths,
            "groups": group_rows(table, row),
            "frontier": [_defined(vars(point)) for point in frontier(row.series)] if row.ok else [],
        }
        for table in tables
        for row in table.rows
    ]
    return json.dumps(rows, indent=2, allow_nan=False)


def as_csv(tables: Sequence[Leaderboard], groups: bool) -> str:
    rows = flat_group_rows(tables) if groups else flat_rows(tables)
    return write_csv([*rows[:1], *(row.values() for row in rows)])


def write_csv(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_never_a_formula, row) for row in rows)
    return text.getvalue()


def _never_a_formula(cell: Any) -> Any:
    risky = isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) and not re.fullmatch(r"[+-][\d.,]+", cell)
    return f"'{cell}" if risky else cell
