"""The `benchmark` command."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from fairbench.cli import options
from fairbench.cli.options import given, split, text
from fairbench.support.errors import require_known


def benchmark(
    methods: Annotated[
        list[str] | None, text("A,B", "Fit these, and show them in place: names or FILE.py:NAME.")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="A preview on the bundled data sets and three splits.")] = False,
    out: Annotated[Path | None, text("DIR", "The run folder. Without --methods, show the methods in it.")] = None,
    verify: Annotated[Path | None, text("DIR", "Refit a sample of a submission's cells. That runs its code.")] = None,
    criterion: Annotated[str | None, text("NAME", "The track's criterion. Default: equalized_odds.")] = None,
    model: Annotated[str | None, text("NAME", "The track's base model. Default: logistic.")] = None,
    blind: Annotated[bool, Option("--blind", help="The track in which no model gets the group.")] = False,
    scenario: Annotated[str | None, text("NAME=SHARE", "The track with spoiled training rows.")] = None,
    dataset: options.Datasets = None,
    train_rows: options.Sizes = None,
    format: options.Format = "table",
    against: options.Against = None,
    splits: Annotated[bool, Option("--splits", help="A row for every task, split and method, as CSV or JSON.")] = False,
    jobs: options.Jobs = None,
    time_limit: options.TimeLimit = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Print the published standing across data sets, or enter a method into it. Running again resumes."""
    from fairbench.api import benchmarks
    from fairbench.reports.formats import FORMATS

    require_known("format", format, FORMATS)
    with options.resumable():
        found = benchmarks.benchmark(
            split(methods),
            criterion=criterion,
            model=model,
            blind=blind or None,
            scenario=scenario,
            dataset=split(dataset),
            train_rows=options.sizes(train_rows),
            quick=quick,
            against=against,
            out=out,
            verify=verify,
            **given(jobs=jobs, time_limit=time_limit, scheduler=scheduler),
        )
    print(found.render(format, splits=splits))
    if splits or format in ("csv", "json"):  # those have no place for notes
        options.tell(found.notes)
    raise Exit(int(found.failed))
