"""Leaderboards as rows of plain data, for JSON, CSV and DataFrames."""

import csv
import io
import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fairbench import measures
from fairbench.inference.resampling import Tally
from fairbench.inference.statistics import Estimate
from fairbench.leaderboards.across import FAILED, MISSED, compare
from fairbench.leaderboards.leaderboard import Leaderboard
from fairbench.leaderboards.row import FRONTIER_SCORE, Row
from fairbench.lending.answer import answer
from fairbench.lending.ratios import also_figures, four_fifths, group_ratios, lowest_four_fifths, reference_group
from fairbench.protocol.outcome import Quality
from fairbench.reports import notes, summary
from fairbench.support.text import never_a_formula, printable, without_folders

Line = dict[str, Any]


def defined(values: Line) -> Line:
    return {name: None if isinstance(value, float) and math.isnan(value) else value for name, value in values.items()}


def spread(name: str, figure: Estimate) -> Line:
    return {name: figure.mean, f"{name}_low": figure.low, f"{name}_high": figure.high}


def flat_rows(tables: Sequence[Leaderboard]) -> list[Line]:
    return [line for table in tables for line in _flat_rows(table)]


def _flat_rows(table: Leaderboard) -> Iterator[Line]:
    found = answer(table.board)
    offered = found.best.row if found and found.best and found.verdict == "yes" else None
    for row in table.rows:
        line = _flat(table, row)
        if found:
            line |= {"answer": found.verdict, "offered": bool(offered and offered.name == row.name)}
        if offered and offered.name == row.name:  # it may be at another strength than this row
            line |= {
                f"offered_{name}": offered.figure(name).mean for name in (table.protocol.score, "disparate_impact")
            }
            line |= {"offered_strength": offered.strength, "offered_max_loss": offered.goal.max_loss}
        yield line


def _flat(table: Leaderboard, row: Row) -> Line:
    figures = row.figures
    values: Line = {
        **table.axes,
        "method": row.name,
        "status": row.series.status,
        "rank": row.rank,
        "repeats": sum(not outcome.error for outcome in row.outcomes),
        **{name: figure.mean for name, figure in figures.items()},
        **{
            f"{name}_{part}": getattr(figure, part)
            for name, figure in figures.items()
            for part in ("low", "high", "sd")
        },
        **spread(FRONTIER_SCORE, row.figure(FRONTIER_SCORE)),
        **{
            f"{name}_split_{part}": getattr(found, part)
            for name, found in ((name, row.over_splits(name)) for name in (*figures, FRONTIER_SCORE))
            for part in ("mean", "sd")
        },
        **spread("precision_gap", row.figure("precision_gap")),
        **spread("favourable_rate", row.figure("favourable_rate")),
        "four_fifths": lowest_four_fifths(row),
        "auc": row.quality("auc"),
        "brier": row.quality("brier"),
        "scores_of_base_model": row.facts.keeps_base_scores,
        "design": table.protocol.design,
        "score": table.protocol.score,
        "rate": table.protocol.fixed_rate,
        "strength": row.strength,
        "params": row.params,
        "candidates": row.candidates,
        "seconds": row.seconds,
        "winner": row is table.winner,
        "p_leader": row.p_leader,
        "standing": table.standing(row),
        "close_to_leader": table.is_close(row),
        "behind_at_most": row.behind_at_most,
        "versus_hardt": row.versus_hardt,
        "p_hardt": row.p_hardt,
        "noise_floor": sum(table.noise_floors.values()) if table.noise_floors else None,
        **vars(table.goal),
        "repeats_within_budget": row.repeats_within_budget if table.goal.has_budget else None,
        "budget_on_test": row.on_test_rows,
        "unranked_because": row.unranked_because,
        "nearly_constant": bool(row.constant_repeats),
        "levels_down": bool(row.levelled_down),
        "randomised": row.randomised,
        "needs_group": row.facts.needs_group,
        "uses_group": row.facts.uses_group,
        "aim": row.facts.aim and row.facts.aim.name,
        "base_model": row.facts.base_model,
        "failed_candidates": len(row.dropped),
        "outdated": row.outdated,
        "reason": row.series.problem and without_folders(row.series.problem),
        "notes": "; ".join(notes.row_notes(table, row)),
    }
    if table.protocol.design == "shift":
        for name in figures:
            values |= spread(f"unshifted_{name}", row.figure(name, "unshifted"))
    if table.view.against:
        itself = Estimate(0.0, 0.0, 0.0, 0.0) if row is table.find(table.view.against) else Estimate()
        for name in table.compared_figures:
            values |= spread(f"{name}_diff", row.differences.get(name, itself))
    for name in table.metrics:
        key, found = _metric_key(name, values), row.metric(name)
        values |= {key: found.mean, f"{key}_sd": found.sd}
    return defined(values)


def _metric_key(name: str, taken: Line) -> str:
    return f"metric_{name}" if name in (*taken, "strengths", "groups", "frontier", "answer", "offered") else name


def group_rows(table: Leaderboard, row: Row) -> list[Line]:
    figures = row.by_group() if row.ok else {}
    return [
        defined(
            {"group": group.name, **{name: float(values[place]) for name, values in figures.items()}}
            | spread("ratio", group_ratios(row)[place])
            | {"four_fifths": four_fifths(group_ratios(row)[place]), "is_reference": place == reference_group(row)}
        )
        for place, group in enumerate(table.data.groups if row.ok else ())
    ]


def also_rows(row: Row) -> list[Line]:
    return [
        defined(
            {"attribute": column, "group": group.name, "favourable_rate": own.share, "fpr": own.fpr, "fnr": own.fnr}
            | spread("ratio", own.ratio)
        )
        for column, groups in (row.data.also if row.ok else {}).items()
        for group, own in zip(groups, also_figures(row, column), strict=True)
    ]


def flat_group_rows(tables: Sequence[Leaderboard]) -> list[Line]:
    return [
        {**table.axes, "method": row.name, **group}
        for table in tables
        for row in table.rows
        for group in [*group_rows(table, row), *also_rows(row)]
    ]


def nested_rows(tables: Sequence[Leaderboard], flat: Sequence[Line]) -> list[Line]:
    """These tables' flat rows, with the lists that only JSON can hold."""
    shown = [(table, row) for table in tables for row in table.rows]
    return [
        {
            **line,
            "strengths": row.strengths,
            "groups": group_rows(table, row),
            **({"also": also_rows(row)} if table.data.also else {}),
            "frontier": [defined(vars(point)) for point in row.trade_off],
        }
        for (table, row), line in zip(shown, flat, strict=True)
    ]


def split_rows(tables: Sequence[Leaderboard]) -> list[Line]:
    return [line for table in tables for row in table.rows if row.ok for line in _split_rows(table, row)]


def _split_rows(table: Leaderboard, row: Row) -> Iterator[Line]:
    def figures(counts: np.ndarray, prefix: str) -> Line:
        found = {name: measures.score(counts, name) for name in ("accuracy", "balanced_accuracy")}
        found |= {key: term.of(counts) for key, term in table.board.terms.items()}
        found["objective"] = table.board.criterion.objective(counts, table.protocol.score, table.goal.gap_weight)
        return {prefix + name: float(value) for name, value in found.items()}

    for split, (outcome, choice) in enumerate(zip(row.outcomes, row.choices, strict=True)):
        for place, candidate in enumerate(outcome.candidates):
            assert outcome.test
            about = {
                **table.axes,
                "method": row.name,
                "split": split,
                "strength": candidate.strength,
                "params": candidate.params,
                "chosen": place == choice.index,
            }
            tested = Tally.of([(outcome.test, candidate.test)]).by_split[0]
            quality = Quality(auc=None) if candidate.quality is None else outcome.qualities[candidate.quality]
            line = about | figures(tested, "") | {"auc": quality.auc}
            line |= figures(np.array(candidate.validation), "validation_")
            yield defined(line | {_metric_key(name, line): quality.metrics.get(name) for name in table.metrics})


def summary_rows(tables: Sequence[Leaderboard]) -> list[Line]:
    marks, lines = {summary.LEADER: "leader", summary.TIED: "tied", FAILED: FAILED, MISSED: MISSED}, []
    for comparison in compare(tables):
        axes = {name: value for name, value in comparison.tables[0].axes.items() if name != "dataset"}
        standings = {each.method: each for each in comparison.standings}
        for method in comparison.methods:
            line: Line = {**axes, "method": method}
            for table in comparison.tables:
                figure, mark = summary.entry(table, method)
                taken = table.data.name in (*axes, "method", "overall")
                name = f"{table.data.name} (data set)" if taken else table.data.name
                line |= spread(name, figure) | {f"{name}_mark": marks.get(mark)}
            standing = standings.get(method)
            line |= spread("overall", standing.behind if standing else Estimate())
            line |= {
                "overall_mark": marks.get(summary.overall(comparison, method)[1]),
                "overall_boards": standing.boards if standing else 0,
            }
            lines.append(defined(line))
    return lines


def as_data(lines: Sequence[Line], format: str) -> str:
    return as_json(lines) if format == "json" else as_csv(lines).removesuffix("\n")


def as_json(lines: Sequence[Line]) -> str:
    return json.dumps(lines, indent=2, allow_nan=False)


def as_csv(lines: Sequence[Line]) -> str:
    titles = list({title: None for line in lines for title in line})
    return csv_line(titles) + "".join(csv_line([line.get(title) for title in titles]) for line in lines)


def csv_line(values: Sequence[Any]) -> str:
    def cell(value: Any) -> Any:
        if isinstance(value, dict):
            value = json.dumps(value, ensure_ascii=False) if value else ""
        return never_a_formula(printable(value)) if isinstance(value, str) else value

    csv.writer(text := io.StringIO(), lineterminator="\n").writerow(map(cell, values))
    return text.getvalue()
