"""Reading a CSV, TSV, Parquet or xlsx file into a table of named columns."""

import csv
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import charset_normalizer
import clevercsv
import fsspec
import pandas as pd
import pyarrow
import pyarrow.parquet
import python_calamine

from fairbench.data.card import Layout
from fairbench.data.values import key, tidy
from fairbench.errors import InputError, listing

MAX_BYTES = 256 * 2**20
MAX_ROWS = 2_000_000
MAX_COLUMNS = 1000
HEADER_WITHIN = 50

# Left free, the guess strays into rare code pages that turn Western accents into other letters.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]

DAMAGE = (
    OSError,
    EOFError,
    lzma.LZMAError,
    zlib.error,
    zipfile.BadZipFile,
    clevercsv.Error,
    pyarrow.ArrowException,
    python_calamine.CalamineError,
)

Row = tuple[int, Sequence[Any]]  # the line number, and the cells


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    delimiter: str | None = None

    def find(self, name: str, role: str) -> str:
        """The column that the user means, whatever its letter case and spacing."""
        matches = [column for column in self.frame.columns if key(column) == key(name)]
        if not matches:
            raise InputError(f"There is no column {name!r} ({role}). The columns are: {listing(self.frame.columns)}.")
        if len(matches) > 1:
            raise InputError(f"{len(matches)} different columns are named {name!r}. Rename all but one.")
        return str(matches[0])


def read_table(path: Path, layout: Layout, wanted: Sequence[str], skip_lines: int = 0) -> Table:
    """`wanted` names columns that the file should have. The header is the row that holds them."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty.")
    _require_at_most(path, path.stat().st_size, MAX_BYTES, "bytes")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return _read_parquet(path)
        if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
            return _read_workbook(path, layout, wanted)
        return _read_delimited(path, layout, wanted, skip_lines)
    except DAMAGE as error:
        raise InputError(f"Cannot read {path}; it may be cut off or damaged: {error}") from None


def from_frame(frame: pd.DataFrame, origin: object = "The DataFrame", delimiter: str | None = None) -> Table:
    _require_size(origin, *frame.shape)
    if frame.empty:
        raise InputError(f"{origin} has no rows of data.")
    names: list[str] = []
    columns: list[pd.Series] = []
    for place, (title, column) in enumerate(frame.reset_index(drop=True).items(), start=1):
        name = tidy(title)
        if not name and (column.isna() | (column == "")).all():
            continue
        if not any(name == other and column.equals(twin) for other, twin in zip(names, columns, strict=True)):
            names.append(name or f"unnamed column {place}")
            columns.append(column)
    return Table(pd.concat(columns, axis=1).set_axis(names, axis=1), delimiter)


def _require_at_most(origin: object, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(f"{origin} has more than {limit:,} {unit}, which is the limit. Use a part of it.")


def _require_size(origin: object, rows: int, columns: int) -> None:
    _require_at_most(origin, rows, MAX_ROWS, "rows")
    _require_at_most(origin, columns, MAX_COLUMNS, "columns")


def _read_parquet(path: Path) -> Table:
    shape = pyarrow.parquet.read_metadata(path)
    _require_size(path, shape.num_rows, shape.num_columns)
    return from_frame(pd.read_parquet(path), path)


def _read_workbook(path: Path, layout: Layout, wanted: Sequence[str]) -> Table:
    book = python_calamine.CalamineWorkbook.from_path(path)
    names = [name for name in book.sheet_names if layout.sheet is None or key(name) == key(layout.sheet)]
    if not names:
        raise InputError(f"{path} has no sheet {layout.sheet!r}. Its sheets are: {listing(book.sheet_names)}.")
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False) for name in names
    }
    held = {name: max((_held(row, wanted) for row in rows[:HEADER_WITHIN]), default=0) for name, rows in sheets.items()}
    best = [name for name in names if held[name] == max(held.values())]
    if len(best) > 1 and held[best[0]]:
        raise InputError(f"Several sheets of {path} have the columns: {listing(best)}. Choose one with --sheet.")
    return from_frame(_below_header(path, enumerate(sheets[best[0]], start=1), layout, wanted), path)


def _read_delimited(path: Path, layout: Layout, wanted: Sequence[str], skip_lines: int) -> Table:
    with fsspec.filesystem("file").open(str(path), compression="infer") as stream:
        raw = stream.read(MAX_BYTES + 1)
    _require_at_most(path, len(raw), MAX_BYTES, "bytes once unpacked")
    _require_at_most(path, raw.count(b"\n") - HEADER_WITHIN, MAX_ROWS, "rows")
    text = charset_normalizer.from_bytes(
        raw, cp_isolation=[layout.encoding] if layout.encoding else ENCODINGS, threshold=1.0
    ).best()
    if text is None:
        raise InputError(f"{path} is not text in {layout.encoding or 'UTF-8, UTF-16 or Windows-1252'}. See --encoding.")
    lines = io.StringIO(str(text), newline=None)
    delimiter = layout.delimiter
    if delimiter is None:
        dialect = clevercsv.Sniffer().sniff("".join(islice(lines, 200)), delimiters=list(",;\t|"))
        delimiter = dialect.delimiter if dialect and dialect.delimiter else ","
        lines.seek(0)
    rows = islice(_split(path, lines, delimiter), skip_lines, None)
    return from_frame(_below_header(path, rows, layout, wanted), path, delimiter)


def _split(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num}: {error}. A quotation mark is misplaced, or the file is cut off."
        ) from None


def _held(cells: Sequence[Any], wanted: Sequence[str]) -> int:
    return len({key(cell) for cell in cells} & {key(name) for name in wanted})


def _filled(cells: Sequence[Any]) -> Iterator[bool]:
    return (bool(str(cell).strip()) for cell in cells)


def _below_header(path: Path, rows: Iterable[Row], layout: Layout, wanted: Sequence[str]) -> pd.DataFrame:
    rows = (row for row in rows if any(_filled(row[1])))
    header: Sequence[Any] = layout.header
    if not header:
        top = list(islice(rows, HEADER_WITHIN))
        if not top:
            raise InputError(f"{path} is empty.")
        place = max(range(len(top)), key=lambda i: (_held(top[i][1], wanted), sum(_filled(top[i][1]))))
        header, rows = top[place][1], chain(top[place + 1 :], rows)
    _require_size(path, 0, len(header))
    width = max(place for place, filled in enumerate(_filled(header), start=1) if filled)
    body = []
    for line, cells in rows:
        if len(cells) < width or any(_filled(cells[width:])):
            raise InputError(
                f"{path}, line {line}: {len(cells)} fields where the header names {width}. "
                "The file is cut off, or this line is not a row of the table."
            )
        if cells != header:  # files that were joined repeat it
            body.append(cells[:width])
    return pd.DataFrame(body, columns=list(header[:width]), dtype=object)
