"""The commands, and how errors become exit statuses."""

import gc
import io
import os
import sys

import typer

from fairbench.cli import audit, benchmark, catalogue, models, results, run
from fairbench.support.errors import FitError, InputError

app = typer.Typer(
    help="Compare fairness methods for binary classification under one protocol.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    run.run,
    benchmark.benchmark,
    audit.audit,
    results.leaderboard,
    results.report,
    results.pack,
    results.paper,
    models.export,
    models.predict,
    catalogue.methods,
    catalogue.models,
    catalogue.datasets,
    catalogue.check,
):
    app.command()(command)


def main() -> None:
    # This process works on small arrays, and idle BLAS threads would spin. numpy reads this as it loads, so the
    # commands import it only when they run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # stored counts are many small lists, which would be searched for cycles again and again
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it would lack most letters of users' names
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="fairbench")
    except (InputError, FitError) as error:
        from fairbench.support.text import printable

        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
