"""The commands that save a model and score new files with it."""

import os
import stat
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fairbench.cli import options
from fairbench.cli.options import Force, given, split, text
from fairbench.cli.results import Folder
from fairbench.support.errors import InputError
from fairbench.support.text import printable, wrap
from fairbench.support.writing import require_free, write_atomically


def export(
    folder: Folder,
    out: Annotated[Path, text("FILE", "Where to save the model.")],
    method: Annotated[
        str | None, text("NAME", "Default: the model of a yes, or without a current model the winner.")
    ] = None,
    max_gap: options.MaxGap = None,
    min_ratio: options.MinRatio = None,
    max_loss: options.MaxLoss = None,
    gap_weight: options.GapWeight = None,
    dataset: Annotated[str | None, text("NAME", "Needed if the run has several.")] = None,
    criterion: Annotated[str | None, text("NAME", "Needed if the run has several.")] = None,
    model: Annotated[str | None, text("NAME", "Needed if the run has several.")] = None,
    blind: options.Blind = None,
    data: Annotated[Path | None, text("FILE", "The run's data file, if it has moved.")] = None,
    force: Force = False,
) -> None:
    """Refit an entry of a leaderboard on all rows, and save it with its encoding."""
    from fairbench.api.results import load_results
    from fairbench.reports.exported import describe_export

    require_free(out, force)
    results = replace(load_results(folder), view=options.view(max_gap, min_ratio, max_loss, gap_weight))
    results = results.only(dataset=dataset, criterion=criterion, model=model, blind=blind)
    saved = results.refit(method, data=data)
    saved.save(out, force=force)
    print(printable("\n".join(map(wrap, describe_export(saved, results.entry(method), out)))))


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file made by export.")],
    data: Annotated[Path, Argument(metavar="FILE", help="The rows to score.")],
    out: Annotated[Path | None, text("FILE", "A .csv or .parquet file. Default: CSV on standard output.")] = None,
    id: Annotated[str | None, text("COL", "Gives each person the same draw of a randomised model, every time.")] = None,
    seed: Annotated[int | None, text("N", "Makes draws follow N and the row's content. Default: fresh draws.")] = None,
    trust: Annotated[bool, Option("--trust", help="Load a model that holds foreign code, which runs.")] = False,
    missing: options.Missing = None,
    not_missing: options.NotMissing = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    delimiter: options.Delimiter = None,
    force: Force = False,
) -> None:
    """Score a file with a saved model."""
    from fairbench.data.card import Layout
    from fairbench.data.files.reading import read_table
    from fairbench.saving import output
    from fairbench.saving.model import load_model
    from fairbench.saving.scoring import Draws

    if out:
        require_free(out, force)
        if out.suffix.lower() not in (".csv", ".parquet"):
            raise InputError(f"--out must end in .csv or .parquet, not {out.name!r}.")
    markers = {"missing": split(missing), "not_missing": split(not_missing)}
    layout = Layout.parse(
        given(**markers, sheet=sheet, encoding=encoding, decimal=decimal, delimiter=delimiter), "Options"
    )
    draws, saved = Draws(seed, id), load_model(model, trust=trust)
    table = read_table(data, layout, saved.description.inputs, usual=saved.description.layout)
    decisions, notes = saved.score_table(table, layout, draws)
    joined, renamed = output.beside(table, decisions)
    if out:
        is_csv = out.suffix.lower() == ".csv"
        write_atomically(out, "".join(output.as_csv(joined)) if is_csv else output.as_parquet(joined, table.stored_as))
    else:
        _print(output.as_csv(joined))
    tally = ", ".join(f"{count:,} {label}" for label, count in decisions["decision"].value_counts().items())
    remarked = int(decisions["input_notes"].ne("").sum())
    for note in [
        *notes,
        *renamed,
        f"Decisions: {tally}." + (f" See input_notes for {remarked:,} rows." if remarked else ""),
    ]:
        print(printable(note), file=sys.stderr)


def _print(chunks: Iterable[str]) -> None:
    """Only a file gets control characters as they are: a pipe may end at a terminal."""
    to_file = stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    for chunk in chunks:
        sys.stdout.buffer.write((chunk if to_file else printable(chunk)).encode())
