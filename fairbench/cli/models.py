"""The commands that save a model and score new files with it."""

import os
import stat
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fairbench.api.keywords import GOAL
from fairbench.cli.declaring import Argument, Force, command, tell
from fairbench.cli.results import Folder, opened
from fairbench.data.card import Layout
from fairbench.leaderboards.view import Filter
from fairbench.reports.output import printing
from fairbench.support.errors import InputError
from fairbench.support.options import Option, keywords_of, options_of
from fairbench.support.text import printable, wrap
from fairbench.support.writing import require_free, write_atomically

saving = partial(Option, "What to save")
scoring = partial(Option, "Scoring")


@command(*keywords_of(Filter, only=["dataset", "criterion", "model", "blind"]), *GOAL)
def export(
    folder: Folder,
    out: Annotated[Path, printing("FILE", "Where to save the model.")],
    method: Annotated[
        str | None, saving("NAME", "Default: the model of a yes, or without a current model the winner.")
    ] = None,
    data: Annotated[Path | None, saving("FILE", "The run's data file, if it has moved.")] = None,
    force: Force = False,
    **given: Any,
) -> None:
    """Refit an entry of a leaderboard on all rows, and save it with its encoding."""
    from fairbench.reports.exported import describe_export

    require_free(out, force)
    results = opened([folder], given)
    saved = results.refit(method, data=data)
    saved.save(out, force=force)
    print(printable("\n".join(map(wrap, describe_export(saved, *results.entry(method), out)))))


@command(*options_of(Layout))
def predict(
    model: Annotated[Path, Argument("MODEL", "A file made by export.")],
    data: Annotated[Path, Argument("FILE", "The rows to score.")],
    id: Annotated[
        str | None, scoring("COL", "Gives each person the same draw of a randomised model, every time.")
    ] = None,
    seed: Annotated[
        int | None, scoring("N", "Makes draws follow N and the row's content. Default: fresh draws.")
    ] = None,
    trust: Annotated[bool, scoring("", "Load a model that holds foreign code, which runs.")] = False,
    out: Annotated[Path | None, printing("FILE", "A .csv or .parquet file. Default: CSV on standard output.")] = None,
    force: Force = False,
    **given: Any,
) -> None:
    """Score a file with a saved model."""
    from fairbench.data.files.reading import read_table
    from fairbench.saving import output
    from fairbench.saving.model import load_model
    from fairbench.saving.scoring import Draws

    if out:
        require_free(out, force)
        if out.suffix.lower() not in (".csv", ".parquet"):
            raise InputError(f"--out must end in .csv or .parquet, not {out.name!r}.")
    layout = Layout.parse(given, "Options")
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
    see = f" See input_notes for {remarked:,} rows." if remarked else ""
    tell([*notes, *renamed, f"Decisions: {tally}.{see}"])


def _print(chunks: Iterable[str]) -> None:
    """Only a file gets control characters as they are: a pipe may end at a terminal."""
    to_file = stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    for chunk in chunks:
        sys.stdout.buffer.write((chunk if to_file else printable(chunk)).encode())
