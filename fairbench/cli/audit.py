"""The `audit` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from fairbench.cli import options
from fairbench.cli.options import assignments, given, split, text


def audit(
    data: Annotated[Path, Argument(metavar="FILE", help="A table with a row for each decision.")],
    protected: Annotated[list[str], text("COL,...", "Each is reported by itself, and crossed with the others.")],
    current: Annotated[str, text("COL", "The decisions.")],
    favourable: Annotated[str, text("VALUE", "The decision there that a person would want.")],
    cut: Annotated[list[str] | None, text("COL=X,...", "Cut a numeric protected column, as in age=61.")] = None,
    merge: Annotated[list[str] | None, text("COL:NEW=A,B", "Join a column's values under a new name.")] = None,
    categorical: Annotated[list[str] | None, text("COL,...", "Protected columns whose numbers are codes.")] = None,
    weights: Annotated[str | None, text("COL", "How much each row counts.")] = None,
    person: Annotated[str | None, text("COL", "Count each person's rows as one in the intervals.")] = None,
    format: options.Format = "table",
    missing: options.Missing = None,
    not_missing: options.NotMissing = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    delimiter: options.Delimiter = None,
) -> None:
    """Show each group's rate of the favourable decision, and its ratio. It needs no outcome, and fits nothing."""
    from fairbench.api import audits

    lists = {"categorical": split(categorical), "missing": split(missing), "not_missing": split(not_missing)}
    groups = {"cut": assignments(cut, "--cut", "age=61"), "merge": assignments(merge, "--merge", "race:Other=A,B")}
    layout = {"sheet": sheet, "encoding": encoding, "decimal": decimal, "delimiter": delimiter}
    more = given(**lists, **groups, **layout, weights=weights, person=person)
    found = audits.audit(data, protected=split(protected), current=current, favourable=favourable, **more)
    print(found.render(format))
    if format in ("csv", "json"):  # those have no place for notes
        options.tell(found.notes)
