"""Options that several commands share, and the parsing of lists."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fairbench.errors import InputError


def text(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, show_default=False)


Folders = Annotated[list[Path], Argument(metavar="DIR...", help="Run folders that share data and protocol.")]
Format = Annotated[str, text("NAME", "table (default), markdown, latex, csv or json.")]
MaxGap = Annotated[float | None, text("G", "Choose the most accurate strength whose validation gaps are at most G.")]
Groups = Annotated[bool, Option("--groups", help="Show each group's rates too.")]
Sheet = Annotated[str | None, text("NAME", "The workbook's sheet, if several have the columns.")]
Encoding = Annotated[str | None, text("NAME", "The file's encoding, if not UTF-8, UTF-16 or Windows-1252.")]
Decimal = Annotated[str | None, text("MARK", "The decimal mark, . or , where the file leaves it in doubt.")]
Delimiter = Annotated[str | None, text("CHAR", "The character between fields, if it is not recognised.")]
Missing = Annotated[list[str] | None, text("VALUE,...", "More values that mean missing, such as -999.")]


def split(values: str | Iterable[str] | None) -> list[str]:
    """Comma-separated values, from an option that may be repeated. Double quotes protect a comma."""
    lines = [values] if isinstance(values, str) else values or []
    return [
        cell.strip()
        for line in lines
        for row in csv.reader([line], skipinitialspace=True)
        for cell in row
        if cell.strip()
    ]


def assignments(values: Iterable[str] | None, option: str, example: str) -> dict[str, list[str]]:
    parsed: dict[str, list[str]] = {}
    for value in values or ():
        name, _, rest = value.partition("=")
        if not name.strip() or not split(rest):
            raise InputError(f"{option} takes the form {example}, not {value!r}.")
        parsed.setdefault(name.strip(), []).extend(split(rest))
    return parsed


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, [], {}) and value is not False}
