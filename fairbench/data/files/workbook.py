"""Spreadsheet files."""

from collections.abc import Sequence

import pandas as pd

from fairbench.data.card import Layout
from fairbench.data.files import libraries
from fairbench.data.files.header import HEADER_WITHIN, best_table, find_header, named_width, require_width, tables_meant
from fairbench.data.files.limits import read_within_memory
from fairbench.data.files.table import Table, from_frame
from fairbench.data.spelling import key
from fairbench.support.errors import InputError


def read_workbook(origin: object, content: bytes, layout: Layout, wanted: Sequence[str]) -> Table:
    names = read_within_memory(origin, "a spreadsheet", libraries.sheet_names, content)
    wanted, held, rows, refusals = () if layout.header else wanted, {}, {}, []
    for name in tables_meant(origin, names, layout.sheet):
        where = f"{origin} (sheet {name!r})"
        try:
            held[name], rows[name] = read_within_memory(
                where, "a spreadsheet", libraries.sheet_rows, where, content, name, wanted
            )
        except InputError as refusal:
            refusals.append(refusal)
    # A sheet that was passed over might have been the one meant, unless another has every column.
    if refusals and not any(count >= len({*map(key, wanted)}) for count in held.values()):
        raise refusals[0]
    return from_frame(_below_header(origin, rows[best_table(origin, held)], layout, wanted), origin)


def _below_header(origin: object, rows: libraries.NumberedRows, layout: Layout, wanted: Sequence[str]) -> pd.DataFrame:
    header = layout.header
    if not header:
        place = find_header(origin, [fields for _, fields in rows[:HEADER_WITHIN]], wanted)
        header, rows = rows[place][1], rows[place + 1 :]
    width = named_width(header)
    for line, fields in rows:
        require_width(origin, line, fields, width)
    return pd.DataFrame(
        [fields[:width] for _, fields in rows if fields != header], columns=header[:width], dtype=object
    )
