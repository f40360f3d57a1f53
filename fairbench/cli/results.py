"""The commands that read run folders."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from fairbench.cli import options
from fairbench.cli.options import Folders, Force, split, text

Folder = Annotated[Path, Argument(metavar="DIR", help="A run folder.")]


def leaderboard(
    folders: Folders,
    format: options.Format = "table",
    methods: options.Methods = None,
    dataset: options.Datasets = None,
    criterion: options.Criteria = None,
    model: options.Models = None,
    blind: options.Blind = None,
    train_rows: options.Sizes = None,
    scenario: options.Scenarios = None,
    against: options.Against = None,
    max_gap: options.MaxGap = None,
    min_ratio: options.MinRatio = None,
    max_loss: options.MaxLoss = None,
    gap_weight: options.GapWeight = None,
    mixed_models: options.MixedModels = False,
    groups: options.Groups = False,
    summary: options.Summary = False,
    splits: options.Splits = False,
    mean_sd: options.MeanSd = False,
) -> None:
    """Print the leaderboards of finished runs."""
    from fairbench.api.results import load_results

    results = replace(
        load_results(*folders), view=options.view(max_gap, min_ratio, max_loss, gap_weight, against, mixed_models)
    )
    results = results.only(
        methods=split(methods),
        dataset=split(dataset),
        criterion=split(criterion),
        model=split(model),
        blind=blind,
        train_rows=options.sizes(train_rows),
        scenario=split(scenario),
    )
    print(results.render(format, groups=groups, summary=summary, splits=splits, mean_sd=mean_sd))
    raise Exit(int(results.failed))


def report(
    folders: Folders,
    out: Annotated[Path | None, text("DIR", "Default: report, inside the last run folder.")] = None,
    methods: options.Methods = None,
    dataset: options.Datasets = None,
    criterion: options.Criteria = None,
    model: options.Models = None,
    blind: options.Blind = None,
    train_rows: options.Sizes = None,
    scenario: options.Scenarios = None,
    against: options.Against = None,
    max_gap: options.MaxGap = None,
    min_ratio: options.MinRatio = None,
    gap_weight: options.GapWeight = None,
    mixed_models: options.MixedModels = False,
    pdf: Annotated[bool, Option("--pdf", help="Write each plot as PDF too, for a paper.")] = False,
    force: Force = False,
) -> None:
    """Write a static site with tables, plots and all that is needed to reproduce them."""
    from fairbench.api.results import load_results

    results = replace(
        load_results(*folders), view=options.view(max_gap, min_ratio, None, gap_weight, against, mixed_models)
    )
    results = results.only(
        methods=split(methods),
        dataset=split(dataset),
        criterion=split(criterion),
        model=split(model),
        blind=blind,
        train_rows=options.sizes(train_rows),
        scenario=split(scenario),
    )
    print(results.report(out or folders[-1] / "report", force=force, pdf=pdf))


def pack(
    folder: Folder, out: Annotated[Path, text("DIR", "Where to write the compact run folder.")], force: Force = False
) -> None:
    """Copy a run into a few small files, with Markdown tables, to publish."""
    from fairbench.api.packs import write_pack

    options.tell(write_pack(folder, out, force))
    print(out)


def paper(
    folder: Folder, out: Annotated[Path, text("DIR", "Where to write paper.md and its figures.")], force: Force = False
) -> None:
    """Set a run of runs/paper.toml beside Bechavod and Ligett's tables, and draw their figures."""
    from fairbench.api.results import load_results
    from fairbench.paper.page import write_page

    print(write_page(load_results(folder).leaderboards, out, force))
