"""The commands that save a model and score new files with it."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fairbench.cli import options
from fairbench.cli.options import given, split, text
from fairbench.cli.results import Folder
from fairbench.errors import InputError

Force = Annotated[bool, Option("--force", help="Replace the output file if it exists.")]


def _require_free(path: Path | None, force: bool) -> None:
    if path and path.exists() and not force:
        raise InputError(f"{path} exists. Choose another --out, or replace it with --force.")


def export(
    folder: Folder,
    out: Annotated[Path, text("FILE", "Where to save the model.")],
    method: Annotated[str | None, text("NAME", "Default: the winner.")] = None,
    max_gap: options.MaxGap = None,
    dataset: Annotated[str | None, text("NAME", "Needed if the run has several.")] = None,
    criterion: Annotated[str | None, text("NAME", "Needed if the run has several.")] = None,
    model: Annotated[str | None, text("NAME", "Needed if the run has several.")] = None,
    force: Force = False,
) -> None:
    """Refit an entry of a leaderboard on all rows, and save it with its encoding."""
    from fairbench.api import load_results
    from fairbench.reports.findings import verdict
    from fairbench.reports.wording import wrap
    from fairbench.running.export import pick_board, refit
    from fairbench.text import printable

    _require_free(out, force)
    table = pick_board(load_results(folder).within(max_gap).leaderboards, dataset, criterion, model)
    saved = refit(table, method)
    saved.save(out)
    about = saved.description
    strength = "" if about.strength is None else f" at strength {about.strength:g}"
    print(printable(wrap(f"Saved {about.method}{strength} to {out}. It reads the columns {', '.join(about.inputs)}.")))
    print(printable(wrap(f"On the leaderboard: {verdict(table)}")))
    print("The file holds a pickle: loading it runs code, so load it only where its maker is trusted.", file=sys.stderr)


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file made by export.")],
    data: Annotated[Path, Argument(metavar="FILE", help="The rows to score.")],
    out: Annotated[Path | None, text("FILE.csv", "Default: standard output.")] = None,
    seed: Annotated[int, text("N", "Seeds the decisions of a randomised method. Default: 0.")] = 0,
    missing: options.Missing = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    delimiter: options.Delimiter = None,
    force: Force = False,
) -> None:
    """Score a file with a saved model. Loading a model runs code from it: use only one that you trust."""
    from fairbench.data.card import Layout
    from fairbench.data.files.reading import read_table
    from fairbench.reports.rows import write_csv
    from fairbench.saved import load_model
    from fairbench.text import printable
    from fairbench.writing import write_atomically

    _require_free(out, force)
    if out and out.suffix.lower() != ".csv":
        raise InputError(f"predict writes CSV, so --out must end in .csv, not {out.name!r}.")
    reading = given(missing=split(missing), sheet=sheet, encoding=encoding, decimal=decimal, delimiter=delimiter)
    layout = Layout.parse(reading, "Options")
    saved = load_model(model)
    table = read_table(data, layout, saved.description.inputs)
    decisions, notes = saved.score_table(table, layout, seed)
    tally = ", ".join(f"{count:,} {label}" for label, count in decisions["decision"].value_counts().items())
    for note in [*notes, f"Decisions: {tally}."]:
        print(printable(note), file=sys.stderr)
    added = [f"fairbench_{name}" if name in table.frame.columns else name for name in decisions.columns]
    rows = table.frame.astype(object).where(table.frame.notna(), "").to_numpy().tolist()
    scored = ([*row, *decided] for row, decided in zip(rows, decisions.to_numpy().tolist(), strict=True))
    content = write_csv([[*table.frame.columns, *added], *scored])
    if out:
        write_atomically(out, content)
    else:
        print(content, end="")
