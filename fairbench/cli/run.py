"""The `run` command."""

import re
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Exit, Option

from fairbench.cli import options
from fairbench.cli.options import assignments, given, split, text
from fairbench.support.errors import InputError, require_known

LISTS = (
    *("methods", "criterion", "model", "metrics", "protected", "also", "drop_groups", "drop", "allow", "categorical"),
    *("numeric", "missing", "not_missing", "scenario"),
)
ASSIGNMENTS = {"cut": "age=25", "merge": "Other=A,B", "test_on": "state=CA,NY", "test_from": "year=2020"}
AXES = ("data", "dataset", "methods", "criterion", "model", "metrics", "blind", "all_rows")


def _experiment(typed: dict[str, Any]) -> dict[str, Any]:
    """The options that describe the experiment, as `fairbench.run` takes them."""
    from fairbench.data.card import Card
    from fairbench.protocol.settings import Protocol

    keys = (*AXES, *Card.model_fields, *Protocol.model_fields)
    return given(**{name: _parsed(name, value) for name, value in given(**typed).items() if name in keys})


def _is_card(value: str) -> bool:
    return Path(value).suffix == ".toml" and Path(value).is_file()


def _parsed(name: str, value: Any) -> Any:
    from fairbench.measures import SCORES

    if name == "dataset":  # a card's path may hold a comma
        return [name for each in value for name in ([each] if _is_card(each) else split([each]))]
    if name == "test_from":
        return {key: ",".join(each) for key, each in assignments([value], "--test-from", ASSIGNMENTS[name]).items()}
    if name in ASSIGNMENTS:
        return assignments(value, f"--{name.replace('_', '-')}", ASSIGNMENTS[name])
    if name == "train_rows":
        return options.sizes(value)
    if name == "score":
        require_known("score", value, SCORES)
    if name == "rate" and value != "free":
        if not re.fullmatch(r"\d*\.?\d+%?", value):
            raise InputError(f"--rate takes a share such as 0.3, or free, not {value!r}.")
        return float(value.rstrip("%")) / (100 if "%" in value else 1)
    return split(value) if name in LISTS else value


def run(
    context: Context,
    methods: Annotated[
        list[str] | None, text("all|A,B", "The methods: names, FILE.py:NAME or MODULE:NAME. Default: all.")
    ] = None,
    dataset: Annotated[
        list[str] | None, text("all|A,B|CARD.toml", "Data sets, by name or by the path of a card.")
    ] = None,
    suite: Annotated[Path | None, text("FILE.toml", "A file that describes the whole experiment.")] = None,
    out: Annotated[Path | None, text("DIR", "The run folder. Default: one under runs/local.")] = None,
    criterion: Annotated[
        list[str] | None,
        text(
            "NAME",
            "equalized_odds (default), fpr, fnr, demographic_parity, predictive_parity, worst_group or a plugin.",
        ),
    ] = None,
    model: Annotated[
        list[str] | None, text("NAME", "The base model: logistic (default), boosting, mlp, forest or a plugin.")
    ] = None,
    metrics: Annotated[
        list[str] | None, text("A,B", "Further figures to report: worst_calibration_error, abcc or plugins.")
    ] = None,
    score: Annotated[
        str | None, text("NAME", "accuracy, or balanced_accuracy for rare outcomes. Default: the card's.")
    ] = None,
    repeats: Annotated[int | None, text("N", "The number of splits. Default: 5, which tests every row once.")] = None,
    seed: Annotated[int | None, text("N", "Seeds the splits and the methods. Default: 0.")] = None,
    test_size: Annotated[
        float | None, text("SHARE", "Test on a random share of the rows in each split (a holdout).")
    ] = None,
    train_rows: Annotated[
        list[str] | None,
        text("N,...", "Train each split on N rows, and test on the rest. Several give a learning curve."),
    ] = None,
    scenario: Annotated[
        list[str] | None,
        text("NAME=SHARE", "Spoil the training rows: label-bias=0.3, noisy-groups=0.3, scarce-groups=0.05."),
    ] = None,
    test_on: Annotated[list[str] | None, text("COL=A,...", "Test on these rows, and train on the others.")] = None,
    test_from: Annotated[str | None, text("COL=VALUE", "Test on the rows from this time on.")] = None,
    rate: Annotated[
        str | None, text("SHARE|free", "The share of favourable decisions. Default: the current model's.")
    ] = None,
    blind: Annotated[bool, Option("--blind", help="Hide the protected columns from the features.")] = False,
    all_rows: Annotated[bool, Option("--all-rows", help="Cross-fit on every row of a large data set.")] = False,
    data: Annotated[Path | None, text("FILE", "Your own CSV, TSV, Parquet, xlsx, Stata or ARFF file.")] = None,
    target: Annotated[str | None, text("COL", "The column to predict.")] = None,
    positive: Annotated[
        str | None, text("VALUE", "The target's value that counts as 1, or a cut such as '>=3'.")
    ] = None,
    favourable: Annotated[str | None, text("VALUE", "The target's value that a person would want predicted.")] = None,
    protected: Annotated[list[str] | None, text("COL,...", "The columns that define the groups.")] = None,
    also: Annotated[list[str] | None, text("COL,...", "Further protected columns, each measured by itself.")] = None,
    cut: Annotated[
        list[str] | None, text("COL=X,...", "Cut a numeric protected column or target, as in age=25.")
    ] = None,
    merge: Annotated[list[str] | None, text("NEW=A,B", "Join groups under a new name.")] = None,
    drop_groups: Annotated[
        list[str] | None, Option("--drop-group", metavar="NAME,...", help="Leave out these groups' rows.")
    ] = None,
    drop: Annotated[list[str] | None, text("COL,...", "Columns that are not features.")] = None,
    allow: Annotated[list[str] | None, text("COL,...", "Features to keep although they give the label away.")] = None,
    categorical: Annotated[list[str] | None, text("COL,...", "Columns whose numbers are codes.")] = None,
    numeric: Annotated[
        list[str] | None, text("COL,...", "Columns to keep as numbers, whatever they look like.")
    ] = None,
    current: Annotated[str | None, text("COL", "The decisions of your current model, to score as a row.")] = None,
    current_positive: Annotated[str | None, text("VALUE", "The decision there that predicts --positive.")] = None,
    current_score: Annotated[str | None, text("COL", "The score of your current model.")] = None,
    reference: Annotated[
        str | None, text("GROUP", "The group to compare rates with. Default: the most favoured.")
    ] = None,
    person: Annotated[
        str | None, text("COL|none", "Keep each person's rows together. Default: look for such a column.")
    ] = None,
    weights: Annotated[str | None, text("COL", "How much each row counts, in fits and in every rate.")] = None,
    missing: options.Missing = None,
    not_missing: options.NotMissing = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    delimiter: options.Delimiter = None,
    format: options.Format = "table",
    max_gap: options.MaxGap = None,
    min_ratio: options.MinRatio = None,
    gap_weight: options.GapWeight = None,
    against: options.Against = None,
    mixed_models: options.MixedModels = False,
    groups: options.Groups = False,
    summary: options.Summary = False,
    splits: options.Splits = False,
    mean_sd: options.MeanSd = False,
    force: Annotated[bool, Option("--force", help="Replace a manifest.json in --out that cannot be read.")] = False,
    jobs: options.Jobs = None,
    time_limit: options.TimeLimit = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Tune and test methods, and print the leaderboard. Running again resumes."""
    from fairbench.api import runs
    from fairbench.protocol.settings import Protocol
    from fairbench.reports.formats import FORMATS
    from fairbench.running.suite import VARYING
    from fairbench.store.folder import default_folder

    require_known("format", format, FORMATS)
    view = options.view(max_gap, min_ratio, None, gap_weight, against, mixed_models)
    experiment = _experiment(context.params)
    protocol = {name: value for name, value in experiment.items() if name in Protocol.model_fields.keys() - {*VARYING}}
    execution = given(jobs=jobs, time_limit=time_limit, scheduler=scheduler, force=force, view=view)
    if suite and experiment:
        option = next(iter(experiment)).replace("_", "-")
        raise InputError(f"A suite file describes the whole experiment, so --{option} cannot go with --suite.")
    with options.resumable():
        if suite:
            results = runs.run_suite(suite, out=out, **execution)
        else:
            command = shlex.join(["python", "-m", "fairbench", *sys.argv[1:]])
            folder = out or default_folder(Protocol.parse(protocol, "Options"))
            results = runs.run(out=folder, command=command, **experiment, **execution)
            if len(options.sizes(train_rows)) > 1:
                options.tell(f"The learning curve is in {path}" for path in results.plot_learning_curves(folder))
    print(results.render(format, groups=groups, summary=summary, splits=splits, mean_sd=mean_sd))
    options.tell(f"Not run: {name}. {reason}" for name, reason in results.not_fetched.items())
    raise Exit(int(results.failed))
