"""A table's columns, read as its card says."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairbench.data.card import Layout
from fairbench.data.files.table import Table
from fairbench.data.meaning.column import MISSING, Column, Markers
from fairbench.data.meaning.labels import Labels
from fairbench.data.spelling import key
from fairbench.support.advice import Advised
from fairbench.support.errors import InputError, Problems, listing


@dataclass(frozen=True)
class Reading:
    """What is known about single columns. A saved model keeps it, to read new rows as it read its training rows."""

    recode: dict[str, dict[str, str]] = field(default_factory=dict)
    meant: dict[str, list[str]] = field(default_factory=dict)  # labels, such as NA, that look like missing values
    decimal: dict[str, str] = field(default_factory=dict)


class Columns:
    def __init__(self, table: Table, layout: Layout, reading: Reading) -> None:
        self._table, self._layout = table, layout
        self._recode = {key(name): values for name, values in reading.recode.items()}
        self._meant = {key(name): labels for name, labels in reading.meant.items()}
        self._known_marks = {key(name): mark for name, mark in reading.decimal.items()}
        self._raw: dict[str, Column] = {}
        self._recoded: dict[str, Column] = {}
        self.names: list[str] = list(table.frame.columns)
        self.n_rows = len(table.frame)

    def has(self, name: str) -> bool:
        return key(name) in map(key, self.names)

    def holds_plain_cells(self, name: str) -> bool:
        try:
            return bool(self[name])
        except InputError:
            return False

    def find(self, name: str, role: str) -> str:
        return self._table.find(name, role)

    def find_all(self, names: Iterable[str], role: str) -> list[str]:
        found, problems = [], Problems()
        for name in names:
            with problems.noting():
                found.append(self.find(name, role))
        problems.raise_any()
        return list(dict.fromkeys(found))

    def find_keys(self, settings: Mapping[str, Any], role: str) -> dict[str, Any]:
        return {self.find(name, role): value for name, value in settings.items()}

    def as_written(self, name: str) -> Column:
        """The column before any recode."""
        if name not in self._raw:
            # COL=VALUE is a mark of that column alone.
            pairs = [(marker, *marker.rpartition("=")[::2]) for marker in self._layout.missing]
            missing = [value if column and key(column) == key(name) else whole for whole, column, value in pairs]
            meant = [*self._layout.not_missing, *self._meant.get(key(name), ()), *self._recode.get(key(name), ())]
            title, markers = self.find(name, "a feature"), Markers(missing, meant)
            if coded := self._table.coded.get(title):
                self._raw[name] = Column.of_codes(name, coded.codes, coded.labels, markers)
            else:
                self._raw[name] = Column(name, self._table.frame[title], markers)
        return self._raw[name]

    def notes_on_labelled_numbers(self, names: Iterable[str]) -> Iterator[str]:
        found = {f"{name}={code}": label for name in names for code, label in self[name].labelled_numbers.items()}
        if found:
            shown = listing(f"{mark} ({label!r})" for mark, label in found.items())
            fact = f"Read as numbers, although they have a label: {shown}."
            yield Advised(fact, "If one means missing, pass it to --missing.")

    def __getitem__(self, name: str) -> Column:
        if key(name) not in self._recode:
            return self.as_written(name)
        if name not in self._recoded:
            labels = self.as_written(name).labels
            recoded = labels.rename(self._recode[key(name)])
            cells = pd.Series(pd.Categorical.from_codes(recoded.codes, recoded.names))
            self._recoded[name] = Column(name, cells, Markers(meant=[*labels.names, *self._meant.get(key(name), ())]))
        return self._recoded[name]

    def labels(self, name: str) -> Labels:
        return self[name].labels

    def numbers(self, name: str) -> np.ndarray:
        return self[name].numbers(self._mark(name))

    def require_numbers(self, name: str) -> None:
        self._mark(name)

    def _mark(self, name: str) -> str:
        column = self[name]
        given: str | None = self._layout.decimal
        if not given and column.reads_two_ways:
            given = self._changed_decimal or self._known_marks.get(key(name)) or self._shown_decimal
        # Where the comma is the decimal mark, spreadsheets put something else between the fields.
        return column.decimal_mark(given, point_is_usual=self._table.delimiter in (None, ",", " "))

    def _settled_marks(self, names: Iterable[str]) -> dict[str, str]:
        unique = (name for name in names if self.names.count(name) == 1)
        return {name: marks[0] for name in unique if len(marks := self[name].decimal_marks) == 1}

    @cached_property
    def _shown_decimal(self) -> str | None:
        """The file's decimal mark, if the columns that can be read in only one way agree on it."""
        shown = set(self._settled_marks(self.names).values())
        return shown.pop() if len(shown) == 1 else None

    @cached_property
    def _changed_decimal(self) -> str | None:
        """The file's decimal mark, if columns that were read before plainly have another one now."""
        shown = self._settled_marks(name for name in self.names if key(name) in self._known_marks)
        changed = {mark for name, mark in shown.items() if mark != self._known_marks[key(name)]}
        return changed.pop() if len(changed) == 1 else None

    def as_read(self, numbers: Sequence[str], labelled: Iterable[str]) -> Reading:
        """What it takes to read these columns alike in a file of one row."""
        marks = {name: self._mark(name) for name in numbers if self._shows_mark(name)}
        shown = set(marks.values())
        usual = self._layout.decimal or (shown.pop() if len(shown) == 1 else None)
        meant = {
            name: [label for label in self.as_written(name).labels.names if key(label) in MISSING] for name in labelled
        }
        return Reading(
            recode=self._recode,
            meant={name: labels for name, labels in meant.items() if labels},
            decimal={name: mark for name in numbers if (mark := marks.get(name, usual))},
        )

    def _shows_mark(self, name: str) -> bool:
        return len(self[name].decimal_marks) == 1 or self[name].reads_two_ways
