"""The commands, and how errors become exit statuses."""

import gc
import io
import os
import sys
from importlib import import_module

import click

from fairbench.support.errors import FitError, InputError
from fairbench.support.text import WIDTH, printable

COMMANDS = {
    **{name: name for name in ("run", "benchmark", "audit")},
    **dict.fromkeys(("leaderboard", "report", "pack", "paper"), "results"),
    **dict.fromkeys(("export", "predict"), "models"),
    **dict.fromkeys(("methods", "models", "datasets", "check"), "catalogue"),
}  # each with its module


class _Commands(click.Group):
    """Each is imported when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"fairbench.cli.{COMMANDS[cmd_name]}"), cmd_name) if cmd_name in COMMANDS else None


app = _Commands(
    help="Compare fairness methods for binary classification under one protocol.",
    context_settings={"max_content_width": WIDTH},
)


def main() -> None:
    # This process works on small arrays, and idle BLAS threads would spin. numpy reads this as it loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(
        200_000, 30
    )  # stored counts are many small lists, which would be searched for cycles again and again
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it would lack most letters of users' names
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="fairbench")
    except (InputError, FitError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
