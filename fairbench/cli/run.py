"""The `run` command."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from fairbench.cli import options
from fairbench.cli.options import assignments, given, split, text
from fairbench.errors import InputError, require_known
from fairbench.method import CRITERIA, MODELS, SCORES


def run(
    methods: Annotated[str | None, text("all|A,B", "The methods to compare. Default: all.")] = None,
    dataset: Annotated[str | None, text("all|A,B|CARD.toml", "Data sets, by name or by the path of a card.")] = None,
    suite: Annotated[Path | None, text("FILE.toml", "A file that describes the whole experiment.")] = None,
    out: Annotated[Path | None, text("DIR", "The run folder. Default: one under runs/local.")] = None,
    criterion: Annotated[str | None, text("NAME", "equalized_odds (default), fpr, fnr or demographic_parity.")] = None,
    model: Annotated[str | None, text("NAME", "The base model: logistic (default) or boosting.")] = None,
    score: Annotated[str | None, text("NAME", "accuracy (default), or balanced_accuracy for rare outcomes.")] = None,
    repeats: Annotated[int | None, text("N", "The number of train/test splits. Default: 5.")] = None,
    seed: Annotated[int | None, text("N", "Seeds the splits and the methods. Default: 0.")] = None,
    blind: Annotated[bool, Option("--blind", help="Hide the protected columns from the features.")] = False,
    all_rows: Annotated[bool, Option("--all-rows", help="Use every row of a data set that is sampled.")] = False,
    data: Annotated[Path | None, text("FILE", "Your own CSV, TSV, Parquet or xlsx file.")] = None,
    target: Annotated[str | None, text("COL", "The column to predict.")] = None,
    positive: Annotated[str | None, text("VALUE", "The target's value that counts as 1.")] = None,
    favourable: Annotated[str | None, text("VALUE", "The target's value that a person would want predicted.")] = None,
    protected: Annotated[list[str] | None, text("COL,...", "The columns that define the groups.")] = None,
    cut: Annotated[list[str] | None, text("COL=X,...", "Cut a numeric protected column, as in age=25.")] = None,
    merge: Annotated[list[str] | None, text("NEW=A,B", "Join groups under a new name.")] = None,
    drop_group: Annotated[list[str] | None, text("NAME,...", "Leave out these groups' rows.")] = None,
    drop: Annotated[list[str] | None, text("COL,...", "Columns that are not features.")] = None,
    categorical: Annotated[list[str] | None, text("COL,...", "Columns whose numbers are codes.")] = None,
    numeric: Annotated[
        list[str] | None, text("COL,...", "Columns to keep as numbers, whatever they look like.")
    ] = None,
    current: Annotated[str | None, text("COL", "The decisions of your current model, to score as a row.")] = None,
    current_positive: Annotated[str | None, text("VALUE", "The decision there that predicts --positive.")] = None,
    missing: options.Missing = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    delimiter: options.Delimiter = None,
    format: options.Format = "table",
    max_gap: options.MaxGap = None,
    groups: options.Groups = False,
    jobs: Annotated[int | None, text("N", "Worker processes. Default: one for each core.")] = None,
    time_limit: Annotated[float | None, text("SECONDS", "For one method on one split. Default: 3600.")] = None,
    scheduler: Annotated[str | None, text("ADDRESS", "Compute on the Dask cluster with this scheduler.")] = None,
) -> None:
    """Tune and test methods, and print the leaderboard. Running again resumes."""
    from fairbench import api
    from fairbench.protocol.selection import require_budget
    from fairbench.protocol.settings import Protocol
    from fairbench.reports.formats import FORMATS
    from fairbench.results.folder import default_folder

    require_known("format", format, FORMATS)
    require_budget(max_gap)
    for kind, values, valid in (("criterion", criterion, CRITERIA), ("model", model, MODELS), ("score", score, SCORES)):
        for value in split(values):
            require_known(kind, value, valid)
    protocol = given(score=score, repeats=repeats, seed=seed, blind=blind)
    experiment = given(
        data=data,
        dataset=[dataset]
        if dataset and Path(dataset).suffix == ".toml" and Path(dataset).is_file()
        else split(dataset),
        methods=split(methods),
        criterion=split(criterion),
        model=split(model),
        all_rows=all_rows,
        target=target,
        positive=positive,
        favourable=favourable,
        protected=split(protected),
        cut=assignments(cut, "--cut", "age=25"),
        merge=assignments(merge, "--merge", "Other=A,B"),
        drop_groups=split(drop_group),
        drop=split(drop),
        categorical=split(categorical),
        numeric=split(numeric),
        current=current,
        current_positive=current_positive,
        missing=split(missing),
        sheet=sheet,
        encoding=encoding,
        decimal=decimal,
        delimiter=delimiter,
        **protocol,
    )
    execution = given(jobs=jobs, time_limit=time_limit, scheduler=scheduler)
    if suite and experiment:
        option = next(iter(experiment)).replace("_", "-")
        raise InputError(f"A suite file describes the whole experiment, so --{option} cannot go with --suite.")
    try:
        if suite:
            results = api.run_suite(suite, out=out, **execution)
        else:
            command = shlex.join(["python", "-m", "fairbench", *sys.argv[1:]])
            folder = out or default_folder(Protocol.parse(protocol, "Options"))
            results = api.run(out=folder, command=command, **experiment, **execution)
    except KeyboardInterrupt:
        print("Stopped. Finished cells are saved; run again to resume.", file=sys.stderr)
        raise Exit(130) from None
    print(results.within(max_gap).render(format, groups=groups))
    raise Exit(int(results.failed))
