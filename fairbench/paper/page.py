"""The page that sets reproduced figures beside those that Bechavod and Ligett print."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from fairbench.inference import statistics
from fairbench.leaderboards.leaderboard import Leaderboard
from fairbench.leaderboards.row import Row
from fairbench.measures import CRITERIA
from fairbench.paper import figures
from fairbench.reports.figures import to_bytes
from fairbench.reports.markdown import markdown_grid
from fairbench.reports.wording import number
from fairbench.store.records import CONSTANT, UNCONSTRAINED
from fairbench.support.errors import InputError
from fairbench.support.writing import write_folder

AVD, SD = "penalized-avd", "penalized-sd"
BOTH = "equalized_odds"
SHOWN = ("accuracy", "fpr_gap", "fnr_gap")

# Accuracy, FPR gap and FNR gap as printed in Tables 1 and 3.
PUBLISHED = {
    ("paper-compas", "fpr"): {
        AVD: (0.660, 0.01, 0.04),
        SD: (0.664, 0.02, 0.09),
        "zafar": (0.660, 0.06, 0.14),
        "zafar-baseline": (0.643, 0.03, 0.11),
        "hardt": (0.659, 0.02, 0.08),
        UNCONSTRAINED: (0.672, 0.20, 0.30),
    },
    ("paper-compas", "fnr"): {
        AVD: (0.653, 0.02, 0.04),
        SD: (0.661, 0.05, 0.03),
        "zafar": (0.662, 0.03, 0.10),
        "zafar-baseline": (0.660, 0.00, 0.07),
        "hardt": (0.653, 0.06, 0.01),
        UNCONSTRAINED: (0.672, 0.20, 0.30),
    },
    ("paper-compas", BOTH): {
        AVD: (0.654, 0.02, 0.04),
        SD: (0.661, 0.02, 0.03),
        "zafar": (0.661, 0.03, 0.11),
        "zafar-baseline": (0.660, 0.01, 0.09),
        "hardt": (0.645, 0.01, 0.01),
        UNCONSTRAINED: (0.672, 0.20, 0.30),
    },
    ("paper-adult", BOTH): {AVD: (0.776, 0.00, 0.04), SD: (0.783, 0.00, 0.09), UNCONSTRAINED: (0.800, 0.08, 0.39)},
    ("paper-default", BOTH): {AVD: (0.807, 0.00, 0.01), SD: (0.806, 0.01, 0.02), UNCONSTRAINED: (0.807, 0.01, 0.05)},
    ("paper-admissions", BOTH): {AVD: (0.950, 0.01, 0.00), SD: (0.950, 0.00, 0.00), UNCONSTRAINED: (0.951, 0.16, 0.02)},
}


class _Run:
    def __init__(self, tables: Sequence[Leaderboard]) -> None:
        self._tables = {(table.data.name, table.board.criterion.name): table for table in tables}

    def row(self, dataset: str, criterion: str, method: str) -> Row:
        table = self._tables.get((dataset, criterion))
        row = table.find(method) if table else None
        if row is None:
            raise InputError(
                f"The run has no finished {method} on {dataset} under {criterion}. Run runs/paper.toml first."
            )
        return row

    def side_by_side(self, boards: Sequence[tuple[str, str]]) -> str:
        lines = []
        for dataset, criterion in boards:
            for method, printed in PUBLISHED[dataset, criterion].items():
                ours = _means(self.row(dataset, criterion, method))
                pairs = [
                    f"{number(theirs, digits)} / {number(mean, 4)}"
                    for theirs, mean, digits in zip(printed, ours, (3, 2, 2), strict=True)
                ]
                lines.append(
                    [
                        dataset.removeprefix("paper-"),
                        CRITERIA[criterion].label,
                        method,
                        *pairs,
                        _difference(method, printed, ours),
                    ]
                )
        return markdown_grid(["data", "criterion", "method", "accuracy", "FPR gap", "FNR gap", "difference"], lines)

    def against_constant(self) -> str:
        lines = []
        for (dataset, criterion), methods in PUBLISHED.items():
            constant = self.row(dataset, criterion, CONSTANT)
            for method in methods:
                row = self.row(dataset, criterion, method)
                told = (row.placing.p_reference or 0) < statistics.ALPHA
                answer = "cannot be told" if not told else "better" if row.loss < constant.loss else "worse"
                pairs = [
                    f"{number(row.figures[name].mean)} / {number(constant.figures[name].mean)}"
                    for name in ("accuracy", "objective")
                ]
                caveat = (
                    f"; nearly constant in {row.constant_repeats} of {len(row.choices)}" if row.constant_repeats else ""
                )
                lines.append(
                    [dataset.removeprefix("paper-"), CRITERIA[criterion].label, method, *pairs, answer + caveat]
                )
        return markdown_grid(["data", "criterion", "method", "accuracy", "objective", "against constant"], lines)

    def toy(self) -> str:
        methods = (UNCONSTRAINED, SD, "hardt-on-decisions", "hardt")
        lines = [[method, *map(number, _means(self.row("toy", BOTH, method)))] for method in methods]
        return markdown_grid(["method", "accuracy", "FPR gap", "FNR gap"], lines)


def _means(row: Row) -> list[float]:
    return [row.figures[name].mean for name in SHOWN]


def _difference(method: str, printed: Sequence[float], ours: Sequence[float]) -> str:
    if method not in (AVD, SD, UNCONSTRAINED):
        return "quoted"
    excess = [(mean - theirs) / unit for theirs, mean, unit in zip(printed, ours, (0.001, 0.01, 0.01), strict=True)]
    if all(0 <= units < 1 for units in excess):
        return "none"
    return "last digit" if all(-1 < units < 2 for units in excess) else "unexplained"


def write_page(tables: Sequence[Leaderboard], out: Path, force: bool = False) -> Path:
    run = _Run(tables)
    boards = list(PUBLISHED)
    template = jinja2.Environment(
        loader=jinja2.PackageLoader("fairbench.paper"), keep_trailing_newline=True
    ).get_template("paper.md")
    page = template.render(
        table_1=run.side_by_side(boards[:3]),
        table_3=run.side_by_side(boards[3:]),
        against_constant=run.against_constant(),
        toy=run.toy(),
    )
    drawn = {"paper-toy": figures.boundaries(run.row("toy", BOTH, SD).series)}
    for dataset, _ in boards[2:]:
        drawn[dataset] = figures.strength_curves(*(run.row(dataset, BOTH, method).series for method in (AVD, SD)))
    files = {f"figures/{name}.svg": to_bytes(figure, "svg") for name, figure in drawn.items()}
    write_folder(out, {"paper.md": page, **files}, "paper", force)
    return out / "paper.md"
