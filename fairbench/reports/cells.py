"""The text of tables, shared by the terminal, Markdown, LaTeX and the site."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fairbench.inference.statistics import Estimate
from fairbench.lending.answer import featured_row
from fairbench.lending.ratios import also_figures, four_fifths, group_ratios, reference_group
from fairbench.measures import CRITERIA, FNR, FPR, PARITY, USUAL_GAPS, Gap
from fairbench.reports.findings import budget
from fairbench.results.leaderboard import Leaderboard
from fairbench.results.row import FRONTIER_SCORE, Row
from fairbench.store.records import CURRENT_MODEL, REFERENCES
from fairbench.wording import assigned, decision, difference, joined, number, percent, signed, with_interval

MARKS = {"close": "~", "undecided": "?"}
LEGEND = (
    "A gap is the highest group's rate less the lowest, as expected on new people: FPR among the true negatives, FNR "
    "among the true positives, parity among all. Ranges are 95% intervals. Frontier: the mean "
    "objective with gaps weighed 1/8, 1/4, 1/2 and 1. ~: shares the lead. "
    "?: neither shown to be close to it nor behind. "
    "Sees group: has it as a feature. By group: its rule needs it. Random: decides some rows by lottery. Levels down: "
    "narrows a gap without helping the worst-off group."
)


@dataclass(frozen=True)
class Grid:
    title: str
    header: list[str]
    lines: list[list[str]]
    note: str = ""
    names: int = 1  # how many of the first columns hold names


def figure_columns(table: Leaderboard, gaps: int = 3) -> dict[str, str]:
    score, own = table.protocol.score, list(table.board.criterion.terms)
    about_ratio = table.protocol.fixed_rate or table.goal.min_ratio is not None or table.goal.max_loss is not None
    shows_ratio = about_ratio and table.data.favourable is not None
    columns: dict[str, str] = {score: "accuracy" if score == "accuracy" else "bal. acc."}
    if shows_ratio and own == [Gap(PARITY)]:
        columns |= {"favourable_rate": "rate", "parity_gap": "parity"}
    else:
        # The criterion's own terms, and as many of the usual gaps as there is room for.
        room = max(len(own), 2 if shows_ratio else gaps)
        shown = list(dict.fromkeys([*own, *USUAL_GAPS]))[:room]
        terms = (term for term in table.board.terms.values() if term in shown)
        columns |= {term.key: "parity" if term == Gap(PARITY) else term.label for term in terms}
    if shows_ratio:
        return columns | {"ratio": "ratio", "objective": "objective"}
    return columns | {"objective": "objective", FRONTIER_SCORE: "frontier"}


def shown_rows(table: Leaderboard) -> list[Row]:
    """With the answer's model first, if there is one."""
    return [*filter(None, [featured_row(table.board)]), *table.rows]


def rank(table: Leaderboard, row: Row) -> str:
    return f"{row.rank}{MARKS.get(str(table.standing(row)), '')}" if row.rank else "-"


def strength(row: Row) -> str:
    """With the values chosen from its grid."""
    return ", ".join(filter(None, ["" if row.strength is None else f"{row.strength:.4g}", assigned(row.params)]))


def seconds(row: Row) -> str:
    return f"{row.seconds:.{1 if row.seconds < 99 else 0}f}" if row.ok else ""


def traits(row: Row) -> str:
    group = ["by group"] if row.facts.needs_group else (["sees group"] if row.facts.uses_group else [])
    return ", ".join(group + (["random"] if row.randomised else []))


def standing(row: Row) -> list[str]:
    """Why a row has no rank, and how its test figures stand to a budget."""
    if row is featured_row(row.board):
        return ["the answer's model"]
    tested = {"within": "within on test", "over": "over on test", "not settled": "unsettled on test"}
    on_test = [tested[row.on_test_rows]] if row.on_test_rows and row.rank else []
    return [*filter(None, [row.unranked_because]), *on_test, *(["outdated"] if row.series.entry.outdated else [])]


def flat_grid(table: Leaderboard) -> Grid:
    """One line for each method."""
    columns, lines = figure_columns(table), []
    for row in shown_rows(table):
        figures = [with_interval(row.figure(name)) if row.ok else "" for name in columns]
        notes = ", ".join(filter(None, [*standing(row), traits(row)]))
        tried = str(row.candidates) if row.ok else ""
        lines.append(
            [
                rank(table, row),
                row.name,
                row.facts.base_model or "",
                *figures,
                strength(row),
                tried,
                seconds(row),
                notes,
            ]
        )
    return Grid(
        "", ["rank", "method", "model", *columns.values(), "strength", "tried", "seconds", "notes"], lines, names=3
    )


def _with_deviation(figure: Estimate) -> str:
    form = ".3f" if figure.mean == 0 or 0.001 <= abs(figure.mean) < 1000 else ".3g"  # a metric may have any scale
    mean, deviation = (format(value, form) for value in (figure.mean, figure.sd))
    return "n/a" if np.isnan(figure.mean) else mean if np.isnan(figure.sd) else f"{mean} ± {deviation}"


def _whose_scores(rows: Iterable[Row]) -> str:
    names = [row.name for row in rows if row.ok and row.facts.keeps_base_scores]
    if not names:
        return ""
    return f" For {joined(names)}, the probabilities are the base model's, from before any post-processing."


def over_splits_grid(table: Leaderboard) -> Grid:
    columns = figure_columns(table)
    lines = [[row.name, *(_with_deviation(row.over_splits(name)) for name in columns)] for row in table.rows if row.ok]
    note = "Each split's figure is taken on its own test rows, whose noise adds to every gap."
    if table.protocol.design == "cross-fit":
        note += " The leaderboard pools the splits' test rows first, and so has lower gaps."
    return Grid(
        f"Mean ± standard deviation over {table.board.repeats} splits", ["method", *columns.values()], lines, note
    )


def comparisons(table: Leaderboard) -> Iterator[Grid]:
    """The tables that an option or the design adds to the ranking."""
    score = table.protocol.score
    if rows := [row for row in table.rows if row.differences]:
        criterion = table.board.criterion
        terms = CRITERIA["equalized_odds"].terms if criterion.name in ("fpr", "fnr") else criterion.terms
        titles = {"objective": "objective", score: score.replace("_", " "), **{term.key: term.label for term in terms}}
        yield Grid(
            f"Each method less {table.view.against}",
            ["method", *titles.values()],
            [[row.name, *(difference(row.differences[name]) for name in titles)] for row in rows],
            (
                "In each column, the intervals hold for all methods at once. One that includes 0 shows no difference, "
                "and its ends say how large one could be."
            ),
        )
    if table.metrics:
        rows = [row for row in table.rows if row.ok and row.facts.metrics and row.name not in REFERENCES]
        yield Grid(
            "Metrics",
            ["method", *table.metrics],
            [[row.name, *(_with_deviation(row.metric(name)) for name in table.metrics)] for row in rows],
            "The mean over the splits ± the standard deviation, for methods that give a probability of the label."
            + _whose_scores(rows),
        )
    if table.protocol.design == "shift":
        names = (score, "gaps", "objective")
        lines = [
            [row.name, *(number(row.figure(name, part).mean) for name in names for part in ("unshifted", "test"))]
            for row in table.rows
            if row.ok
        ]
        header = ["method", *(title for name in names for title in (name.replace("balanced_", "bal. "), "shifted"))]
        yield Grid(
            "Without and with the shift",
            header,
            lines,
            f"Shifted: where {table.data.tested_on}. The others are new rows like the training rows.",
        )


def group_grids(table: Leaderboard) -> Iterator[Grid]:
    data, favourable = table.data, table.data.favourable
    shown = 1 if favourable is None else favourable
    rates, quality, shown_rates = [], [], [FPR, FNR, *table.board.criterion.other_rates]
    for row in (row for row in shown_rows(table) if row.ok):
        seen, reference = row.by_group(), reference_group(row)
        for place, (group, ratio) in enumerate(zip(data.groups, group_ratios(row), strict=True)):
            share = seen["selection_rate" if favourable is None else "favourable_rate"][place]
            compared = ["reference", ""] if place == reference else [with_interval(ratio), four_fifths(ratio) or ""]
            errors = [number(seen[rate.name][place]) for rate in shown_rates]
            rates.append([row.name, group.name, percent(share), *(compared if favourable is not None else []), *errors])
            if row.name not in REFERENCES:
                figures = [
                    seen["precision"][place],
                    seen["base_rate"][place],
                    seen["mean_probability"][place],
                    seen["calibration_error"][place],
                ]
                quality.append([row.name, group.name, f"{seen['size'][place]:,.0f}", *map(number, figures)])
    negative, positive = data.labels
    follows = f", within {budget(table)}" if table.goal.has_budget else ""
    yield Grid(
        f"Group by group{follows}",
        [
            "method",
            "group",
            "share",
            *(["ratio", "four fifths"] if favourable is not None else []),
            *(rate.label for rate in shown_rates),
        ],
        rates,
        f'Share: of the group\'s rows, those {decision(data, shown)}. FPR: of "{negative}" rows, those '
        f"{decision(data, 1)}. "
        f'FNR: of "{positive}" rows, those {decision(data, 0)}. These rates were observed, so their differences '
        "need not "
        "equal the leaderboard's gaps, which are those to expect on new people."
        + (" Name the favourable outcome with --favourable to see ratios." if favourable is None else ""),
        names=2,
    )
    yield from _also_grids(table)
    yield Grid(
        f"Precision and calibration{follows}",
        ["method", "group", "test rows", "precision", "base rate", "predicted", "miss"],
        quality,
        f'Precision: of the rows {decision(data, 1)}, those that are "{positive}". Predicted: the mean '
        "probability that the "
        "model gives that label. Miss: how far it is from the true rate, averaged over five bands of probability."
        + _whose_scores(table.rows),
        names=2,
    )
    lines = [
        [row.name, number(row.quality("auc")), number(row.quality("brier")), with_interval(row.figure("precision_gap"))]
        for row in shown_rows(table)
        if row.ok and row.name not in REFERENCES
    ]
    yield Grid(
        f"Scores{follows}", ["method", "AUC", "Brier score", "precision gap"], lines, _whose_scores(table.rows).strip()
    )


def _also_grids(table: Leaderboard) -> Iterator[Grid]:
    favourable = table.data.favourable
    for column, groups in table.data.also.items():
        lines = []
        for row in (row for row in shown_rows(table) if row.ok and row.name not in REFERENCES):
            for group, own in zip(groups, also_figures(row, column), strict=True):
                ratio = [with_interval(own.ratio), four_fifths(own.ratio) or ""] if favourable is not None else []
                lines.append([row.name, group.name, percent(own.share), *ratio, number(own.fpr), number(own.fnr)])
        header = [
            "method",
            "group",
            "share",
            *(["ratio", "four fifths"] if favourable is not None else []),
            "FPR",
            "FNR",
        ]
        note = f"On the {sum(group.rows for group in groups):,} rows where {column} is known."
        yield Grid(f"By {column}", header, lines, note, names=2)


def coefficients(row: Row) -> Grid | None:
    """Of a linear model, averaged over the splits."""
    fits = [
        dict(zip(outcome.columns, chosen.weights, strict=False))
        for outcome, chosen in zip(row.outcomes, row.chosen, strict=False)
        if chosen.weights and outcome.columns
    ]
    if not fits or row.name in (*REFERENCES, CURRENT_MODEL) or row.series.entry.outdated:
        return None
    if row.series.record.is_unguarded:  # one person's category may be among them
        fits = [{name: value for name, value in fit.items() if name in row.data.numeric} for fit in fits]
    means = {
        name: float(np.mean([fit.get(name, 0) for fit in fits]))
        for name in {name: None for fit in fits for name in fit}
    }
    return Grid(
        f"What {row.name} weighs",
        ["column", "coefficient"],
        [[name, signed(means[name])] for name in sorted(means, key=lambda name: -abs(means[name]))],
        (
            f'A positive coefficient pushes toward "{row.data.labels[1]}". For a number, it is the change in log-odds '
            "for one standard deviation."
        ),
    )
