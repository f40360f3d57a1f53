"""Formats that store each column's type: Parquet, ARFF, and those of statistics programs."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace

import arff
import pandas as pd

from fairbench.data.card import Layout
from fairbench.data.files import libraries, limits, table
from fairbench.data.files.delimited import decode
from fairbench.data.files.header import best_table, held, tables_meant
from fairbench.data.files.limits import read_within_memory
from fairbench.data.files.r_objects import r_tables
from fairbench.data.files.table import Table
from fairbench.support.errors import InputError

# liac-arff knows every type but dates, which are then read as text.
_DATE_ATTRIBUTE = re.compile(r"""(?im)^([ \t]*@attribute\s+(?:'[^']*'|"[^"]*"|\S+))[ \t]+date\b[^\r\n]*""")


def read_parquet(origin: object, content: bytes, layout: Layout, wanted: Sequence[str]) -> Table:
    cells, stored_as = read_within_memory(origin, "a Parquet", libraries.parquet_table, origin, content)
    return replace(table.from_arrow(cells, origin), stored_as=stored_as)


def read_statistics(
    kind: str, reader: str, origin: object, content: bytes, layout: Layout, wanted: Sequence[str]
) -> Table:
    """By one of pyreadstat's readers. A value with a label is read as that label, as the program shows it."""
    codes, labels = read_within_memory(
        origin, kind, libraries.statistics_table, origin, content, reader, layout.encoding
    )
    return table.with_value_labels(codes, labels, origin)


def read_r(origin: object, content: bytes, layout: Layout, wanted: Sequence[str]) -> Table:
    """Of several data frames, the one with the wanted columns."""
    if not (frames := read_within_memory(origin, "an R", r_tables, content, layout.encoding)):
        raise InputError(f"{origin} holds no data frame.")
    meant = tables_meant(origin, list(frames), layout.sheet)
    codes, labels = frames[best_table(origin, {name: held(frames[name][0].columns, wanted) for name in meant})]
    return table.with_value_labels(codes, labels, origin)


def read_arff(origin: object, content: bytes, layout: Layout, wanted: Sequence[str]) -> Table:
    text = decode(origin, content, layout.encoding)
    limits.require_at_most(origin, text.count("\n") - 2 * limits.MAX_COLUMNS, limits.MAX_ROWS, "rows")
    lines = io.StringIO(_DATE_ATTRIBUTE.sub(r"\1 string", text), newline=None)
    try:
        stored = arff.load(lines, return_type=arff.DENSE_GEN)
        names, rows = [name for name, _ in stored["attributes"]], []
        for row in stored["data"]:  # counted as they come, since a sparse row of two bytes fills every column
            rows.append(row)
            limits.require_size(origin, len(rows), len(names))
    except arff.ArffException as error:
        raise InputError(f"Cannot read {origin} as an ARFF file: {error}") from None
    return table.from_frame(pd.DataFrame(rows, columns=names), origin)
