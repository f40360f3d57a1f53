"""A table's columns, read as its card says."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairbench.data.card import Layout
from fairbench.data.tables import Table
from fairbench.data.values import Column, Labels, key


class Columns:
    def __init__(self, table: Table, layout: Layout, recode: Mapping[str, Mapping[str, str]]) -> None:
        self._table = table
        self._layout = layout
        self._recode = {key(name): values for name, values in recode.items()}
        self._read: dict[str, Column] = {}
        self.names: list[str] = list(table.frame.columns)
        self.n_rows = len(table.frame)

    def find(self, name: str, role: str) -> str:
        return self._table.find(name, role)

    def find_all(self, names: Iterable[str], role: str) -> list[str]:
        return list(dict.fromkeys(self.find(name, role) for name in names))

    def find_keys(self, settings: Mapping[str, Any], role: str) -> dict[str, Any]:
        return {self.find(name, role): value for name, value in settings.items()}

    def __getitem__(self, name: str) -> Column:
        if name not in self._read:
            column = Column(name, self._table.frame[self.find(name, "a feature")], self._layout.missing)
            if key(name) in self._recode:
                labels = column.labels.rename(self._recode[key(name)])
                column = Column(name, pd.Series(pd.Categorical.from_codes(labels.codes, labels.names)))
            self._read[name] = column
        return self._read[name]

    def labels(self, name: str) -> Labels:
        return self[name].labels

    def numbers(self, name: str) -> np.ndarray:
        column = self[name]
        decimal = self._layout.decimal or (self._shown_decimal if column.reads_two_ways else None)
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        return column.numbers(decimal, point_by_default=self._table.delimiter != ";")

    @cached_property
    def _shown_decimal(self) -> str | None:
        """The file's decimal mark, if the columns that can be read in only one way agree on it."""
        unique = (name for name in self.names if self.names.count(name) == 1)
        shown = {marks[0] for name in unique if len(marks := self[name].decimal_marks) == 1}
        return shown.pop() if len(shown) == 1 else None
