"""Spreadsheet files. A sheet is measured before it is loaded, as loading fills in every cell of its rectangle."""

import io
import re
import zipfile
from collections.abc import Sequence
from itertools import islice
from pathlib import PurePosixPath
from typing import Any
from xml.etree import ElementTree

import pandas as pd
import python_calamine

from fairbench.data.card import Layout
from fairbench.data.files import table
from fairbench.data.files.table import HEADER_WITHIN, Table
from fairbench.data.spelling import key
from fairbench.support.errors import InputError, listing

MAX_SHEET_CELLS = 12_000_000  # about as many filled cells as MAX_BYTES of XML have room for

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")
_SHARED_TEXT = re.compile(rb"""\bt=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d+)""")


def read_workbook(origin: object, content: bytes, layout: Layout, wanted: Sequence[str]) -> Table:
    oversized = _oversized_sheets(origin, content)
    book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    names = [name for name in book.sheet_names if layout.sheet is None or key(name) == key(layout.sheet)]
    if not names:
        raise InputError(f"{origin} has no sheet {layout.sheet!r}. Its sheets are: {listing(book.sheet_names)}.")

    best: dict[str, Any] = {}
    most = 0
    for name in (name for name in names if name not in oversized):
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        top = sheet.to_python(nrows=HEADER_WITHIN)
        held = max((table.held(row, wanted) for row in top), default=0)
        if held > most or not best:
            best, most = {name: sheet}, held
        elif held == most > 0:
            best[name] = None
    if len(best) > 1:
        raise InputError(f"Several sheets of {origin} have the columns: {listing(best)}. Choose one with --sheet.")
    # A sheet that was passed over might have been the one meant, unless another has every column.
    if most < len({key(name) for name in wanted}) and (skipped := [name for name in names if name in oversized]):
        raise InputError(f"In {origin}, the sheet {skipped[0]!r} {oversized[skipped[0]]}")
    (sheet,) = best.values()
    return table.from_frame(_below_header(origin, sheet, layout, wanted), origin)


def _below_header(origin: object, sheet: Any, layout: Layout, wanted: Sequence[str]) -> pd.DataFrame:
    lines = enumerate(sheet.to_python(skip_empty_area=False), start=1)
    rows = [(line, cells) for line, cells in lines if any(table.filled(cells))]
    header = layout.header
    if not header:
        place = table.find_header(origin, [cells for _, cells in islice(rows, HEADER_WITHIN)], wanted)
        header, rows = rows[place][1], rows[place + 1 :]
    width = table.named_width(header)
    table.require_size(origin, len(rows), width)
    for line, cells in rows:
        table.require_width(origin, line, cells, width)
    return pd.DataFrame([cells[:width] for _, cells in rows if cells != header], columns=header[:width], dtype=object)


def _oversized_sheets(origin: object, content: bytes) -> dict[str, str]:
    """The sheets of an xlsx file that are too large to load, each with the reason."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        table.require_bytes(origin, sum(item.file_size for item in archive.infolist()))
        parts = {PurePosixPath(name).name.lower(): name for name in archive.namelist()}
        if "workbook.xml" not in parts:
            return {}

        def read(part: str) -> bytes:
            return archive.read(parts[part]) if part in parts else b""

        try:
            links = {link.get("Id"): link.get("Target", "") for link in ElementTree.XML(read("workbook.xml.rels"))}
            sheets = ElementTree.XML(read("workbook.xml")).findall(".//{*}sheet")
        except ElementTree.ParseError as error:
            raise zipfile.BadZipFile(error) from None
        lengths = [len(text) for text in re.split(rb"<(?:\w+:)?si[\s/>]", read("sharedstrings.xml"))[1:]]
        reasons = {}
        for sheet in sheets:
            link = next((value for name, value in sheet.items() if name.endswith("}id")), None)
            if reason := _too_large(read(PurePosixPath(links.get(link, "")).name.lower()), lengths):
                reasons[sheet.get("name", "")] = reason
        return reasons


def _too_large(xml: bytes, text_lengths: Sequence[int]) -> str | None:
    letters, last_row = set(), 0
    for cell in _FILLED_CELL.finditer(xml):
        letters.add(cell[1])
        last_row = max(last_row, int(cell[2]))
    last = max(letters, key=lambda column: (len(column), column), default=b"")
    columns = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(last)))
    if columns * last_row > MAX_SHEET_CELLS:
        return (
            f"reaches to column {last.decode()} and row {last_row}, which is more than the limit of "
            f"{MAX_SHEET_CELLS:,} cells. Delete stray cells, or save the table as CSV."
        )
    places = (int(cell[1]) for cell in _SHARED_TEXT.finditer(xml))
    if sum(text_lengths[place] for place in places if place < len(text_lengths)) > table.MAX_BYTES:
        return f"has more than {table.MAX_BYTES:,} bytes once unpacked, which is the limit. Use a part of it."
    return None
