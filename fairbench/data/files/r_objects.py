"""R's data frames, by the rdata package. This runs in a process of its own."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from fairbench.data.files.libraries import Labelled


def r_tables(content: bytes, encoding: str | None) -> dict[str, Labelled]:
    """By their names. The one of an .rds file has none."""
    from rdata import conversion, parser

    labels: dict[int, dict[Any, str]] = {}

    def labelled(codes: Any, attributes: Mapping[str, Any]) -> Any:
        """As haven reads it from SPSS or Stata."""
        if (named := attributes.get("labels")) is not None:
            labels[id(codes)] = dict(zip(named.values.tolist(), named[named.dims[0]].values.tolist(), strict=True))
        return codes

    def table(columns: Mapping[str, Any], attributes: Mapping[str, Any]) -> Labelled:
        frame = conversion.dataframe_constructor(columns, attributes).rename(columns=str)
        return frame, {str(name): labels[id(codes)] for name, codes in columns.items() if id(codes) in labels}

    constructors = {
        **conversion.DEFAULT_CLASS_MAP,
        "data.frame": table,
        "haven_labelled": labelled,
        "Date": lambda days, _: pd.to_datetime(pd.Series(days), unit="D").array,
        "POSIXct": lambda seconds, _: pd.to_datetime(pd.Series(seconds), unit="s").array,
    }
    found = conversion.convert(parser.parse_data(content), constructors, default_encoding=encoding or "utf_8")
    objects = found if isinstance(found, dict) else {"": found}
    return {str(name): each for name, each in objects.items() if isinstance(each, tuple)}
