"""Finding a table's header among its first rows, and the table among a file's several."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fairbench.data.spelling import key
from fairbench.support.errors import InputError, listing

HEADER_WITHIN = 50


def filled(cells: Sequence[Any]) -> Iterator[bool]:
    return (bool(str(cell).strip()) for cell in cells)


def held(cells: Sequence[Any], wanted: Sequence[str]) -> int:
    """How many of the wanted columns this row names."""
    return len({key(cell) for cell in cells} & {key(name) for name in wanted})


def find_header(origin: object, top: Sequence[Sequence[Any]], wanted: Sequence[str]) -> int:
    """Which of the first rows that are not blank is the header."""
    if not top:
        raise InputError(f"{origin} is empty.")
    return max(range(len(top)), key=lambda place: (held(top[place], wanted), sum(filled(top[place]))))


def named_width(header: Sequence[Any]) -> int:
    return max(place for place, named in enumerate(filled(header), start=1) if named)


def require_width(origin: object, line: int, cells: Sequence[Any], width: int) -> None:
    if len(cells) < width or any(filled(cells[width:])):
        raise InputError(
            f"{origin}, line {line}: {len(cells)} fields where the header names {width}. "
            "The file is cut off, or this line is not a row of the table."
        )


def tables_meant(origin: object, names: Sequence[str], sheet: str | None) -> list[str]:
    if not (meant := [name for name in names if sheet is None or key(name) == key(sheet)]):
        raise InputError(f"{origin} has no sheet {sheet!r}. Its sheets are: {listing(names)}.")
    return meant


def best_table(origin: object, columns_held: Mapping[str, int]) -> str:
    """The one that has the most of the wanted columns."""
    best = [name for name, count in columns_held.items() if count == max(columns_held.values())]
    if len(best) > 1 and columns_held[best[0]]:
        raise InputError(f"Several sheets of {origin} have the columns: {listing(best)}. Choose one with --sheet.")
    return best[0]
