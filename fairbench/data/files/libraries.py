"""Each compressed format's one call to its library. These run in a process of their own, which imports little."""

import codecs
import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fairbench.data.files.header import HEADER_WITHIN, filled, held
from fairbench.data.files.limits import require_size
from fairbench.support.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow

MAX_SHEET_CELLS = 12_000_000  # about as many filled cells as the largest file has room for
STATA_PERIODS = {"%tw": 52, "%tm": 12, "%tq": 4, "%th": 2, "%ty": 1}  # in a year
IN_ICONV = {"utf-8-sig": "utf-8", "mac-roman": "macintosh"}  # where its name is not Python's

Labelled = tuple["pd.DataFrame", dict[str, dict[Any, str]]]  # codes, and by column their labels
NumberedRows = list[tuple[int, list[Any]]]


def parquet_table(origin: object, content: bytes) -> "tuple[pyarrow.Table, pyarrow.Schema]":
    """With the types as stored. Repeated text stays a dictionary, as in the file."""
    import pyarrow.parquet

    plain = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
    about = plain.metadata
    require_size(origin, about.num_rows, about.num_columns)
    chunks = [about.row_group(0).column(place) for place in range(about.num_columns)] if about.num_row_groups else []
    repeated = [
        each.path_in_schema for each in chunks if each.physical_type == "BYTE_ARRAY" and each.has_dictionary_page
    ]
    return pyarrow.parquet.ParquetFile(
        pyarrow.BufferReader(content), read_dictionary=repeated
    ).read(), plain.schema_arrow


def sheet_names(content: bytes) -> list[str]:
    from python_calamine import CalamineWorkbook

    return CalamineWorkbook.from_filelike(io.BytesIO(content)).sheet_names


def sheet_rows(origin: object, content: bytes, name: str, wanted: Sequence[str]) -> tuple[int, NumberedRows]:
    """How many of the wanted columns it has, and its rows that are not blank. Without any, only the first rows."""
    from python_calamine import CalamineWorkbook

    sheet = CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_name(name, load_merged_cells=False)
    if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_SHEET_CELLS:
        raise InputError(
            f"{origin} reaches to column {sheet.end[1] + 1:,} and row {sheet.end[0] + 1:,}, which is more than the "
            f"limit of {MAX_SHEET_CELLS:,} cells. Delete stray cells, or save the table as CSV."
        )
    top = sheet.to_python(nrows=HEADER_WITHIN)
    count = max((held(row, wanted) for row in top), default=0)
    rows = sheet.to_python(skip_empty_area=False) if count or not wanted else top
    return count, [(line, row) for line, row in enumerate(rows, start=1) if any(filled(row))]


def statistics_table(origin: object, content: bytes, reader: str, encoding: str | None) -> Labelled:
    import pyreadstat

    read = getattr(pyreadstat, reader)
    name = encoding and codecs.lookup(encoding).name
    options = {"encoding": IN_ICONV.get(name, name)} if name else {}
    _, about = read(io.BytesIO(content), metadataonly=True, **options)
    require_size(origin, about.number_rows or 0, about.number_columns)
    codes, about = read(io.BytesIO(content), dates_as_pandas_datetime=True, **options)
    for column in codes:
        if (period := str(about.original_variable_types[column])[:3]) in STATA_PERIODS:
            codes[column] = _first_days(codes[column], period)
        elif about.readstat_variable_types[column] == "float":  # or 2.1 would come back as 2.0999999
            codes[column] = codes[column].astype("float32")
        if codes[column].dtype.kind == "M" and not codes[column].dt.microsecond.fillna(0).any():
            codes[column] = codes[column].dt.as_unit("s")
    return codes, about.variable_value_labels


def _first_days(periods: "pd.Series", kind: str) -> "pd.Series":
    """pyreadstat leaves these as numbers, which count the periods since 1960."""
    import pandas as pd

    years, within = divmod(periods.astype(float), STATA_PERIODS[kind])
    is_weekly = kind == "%tw"
    months = 0 if is_weekly else within * 12 / STATA_PERIODS[kind]
    parts = pd.DataFrame({"year": years + (0 if kind == "%ty" else 1960), "month": months + 1, "day": 1})
    return pd.to_datetime(parts, errors="coerce") + pd.to_timedelta(within * 7 if is_weekly else 0, "D")
