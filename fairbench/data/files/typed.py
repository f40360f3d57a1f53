"""Formats that store each column's type: Parquet, Stata and ARFF."""

import io
import re
from collections import defaultdict
from dataclasses import replace

import arff
import pandas as pd
import pyarrow
import pyarrow.parquet

from fairbench.data.card import Layout
from fairbench.data.files import table
from fairbench.data.files.delimited import decode
from fairbench.data.files.table import Table
from fairbench.support.errors import InputError

# liac-arff knows every type but dates, which are then read as text.
_DATE_ATTRIBUTE = re.compile(r"""(?im)^([ \t]*@attribute\s+(?:'[^']*'|"[^"]*"|\S+))[ \t]+date\b[^\r\n]*""")


def read_parquet(origin: object, content: bytes) -> Table:
    """Repeated text stays a dictionary, as in the file: spelt out, a few kilobytes could fill the memory."""
    plain = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
    about = plain.metadata
    table.require_size(origin, about.num_rows, about.num_columns)
    chunks = [about.row_group(g).column(c) for g in range(about.num_row_groups) for c in range(about.num_columns)]
    table.require_bytes(origin, sum(chunk.total_uncompressed_size for chunk in chunks))
    table.require_at_most(origin, sum(chunk.num_values for chunk in chunks), table.MAX_CELLS, "cells")
    widths = {column.path: column.length for column in plain.schema if column.physical_type == "FIXED_LEN_BYTE_ARRAY"}
    table.require_bytes(origin, sum(chunk.num_values * widths.get(chunk.path_in_schema, 0) for chunk in chunks))

    texts = {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
    deltas: dict[str, int] = defaultdict(int)
    for chunk in chunks:
        if chunk.path_in_schema in texts and any(encoding.startswith("DELTA") for encoding in chunk.encodings):
            deltas[chunk.path_in_schema] = max(deltas[chunk.path_in_schema], chunk.total_uncompressed_size)
    # These store only what a text adds to the one before, and have no dictionary. They are measured bit by bit.
    unpacked = 0
    for name, longest in deltas.items():
        for batch in plain.iter_batches(max(1, table.MAX_BYTES // longest), columns=[name]):
            table.require_bytes(origin, unpacked := unpacked + batch.nbytes)
    file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content), read_dictionary=list(texts - deltas.keys()))
    return replace(table.from_arrow(file.read(), origin), stored_as=plain.schema_arrow)


def read_stata(origin: object, content: bytes) -> Table:
    """A value with a label is read as that label, as Stata shows it."""
    import pyreadstat

    try:
        codes, about = pyreadstat.read_dta(io.BytesIO(content), dates_as_pandas_datetime=True)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"Cannot read {origin} as a Stata file: {error}") from None
    return table.with_value_labels(codes, about.variable_value_labels, origin)


def read_arff(origin: object, content: bytes, layout: Layout) -> Table:
    text = decode(origin, content, layout.encoding)
    table.require_at_most(origin, text.count("\n") - 2 * table.MAX_COLUMNS, table.MAX_ROWS, "rows")
    lines = io.StringIO(_DATE_ATTRIBUTE.sub(r"\1 string", text), newline=None)
    try:
        stored = arff.load(lines, return_type=arff.DENSE_GEN)
        names, rows = [name for name, _ in stored["attributes"]], []
        for row in stored["data"]:  # counted as they come, since a sparse row of two bytes fills every column
            rows.append(row)
            table.require_size(origin, len(rows), len(names))
    except arff.ArffException as error:
        raise InputError(f"Cannot read {origin} as an ARFF file: {error}") from None
    return table.from_frame(pd.DataFrame(rows, columns=names), origin)
