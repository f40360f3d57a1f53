"""Columns of categories, in which different spellings of one label are the same."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairbench.support.errors import listing

INVISIBLE = "\ufeff\u200b\u200e\u200f\u00ad\x1a"

_WHOLE = re.compile(r"([+-]?)0*(\d+)(?:[.,]0{1,2})?")
_INVISIBLE = dict.fromkeys(map(ord, INVISIBLE))


def tidy(cell: Any) -> str:
    """A cell as text, without stray spaces."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return " ".join(unicodedata.normalize("NFC", str(cell)).translate(_INVISIBLE).split())


def key(cell: Any) -> str:
    """What two spellings of one label share: "Male " and "male", or "1" and "1.0"."""
    text = unicodedata.normalize("NFKC", tidy(cell)).casefold()
    if text.startswith(("'=", "'+", "'-", "'@")):  # the mark that keeps a spreadsheet from running the text
        text = text[1:]
    whole = _WHOLE.fullmatch(text)
    return whole[1].strip("+") + whole[2] if whole else text


@dataclass(frozen=True)
class Labels:
    """A column of categories. Codes index `names`, and -1 is missing."""

    codes: np.ndarray
    names: list[str]
    stored_as: Mapping[str, str] = field(default_factory=dict)  # from a file's own codes to the names

    @classmethod
    def gather(
        cls, codes: np.ndarray, names: Iterable[str | None], stored_as: Mapping[str, str] | None = None
    ) -> "Labels":
        """Join the names that share a key, and number them in order of first appearance."""
        spellings = list(names)
        joined, _ = pd.factorize(np.array([name and key(name) for name in spellings] + [None], dtype=object))
        rows = joined[codes]
        present = rows >= 0
        renumbered = np.full(len(codes), -1)
        renumbered[present], order = pd.factorize(rows[present])
        uses = np.bincount(codes[present], minlength=len(spellings))
        commonest = {joined[i]: spellings[i] for i in np.lexsort((-np.arange(len(uses)), uses))}
        return cls(renumbered, [str(commonest[code]) for code in order], stored_as or {})

    @cached_property
    def keys(self) -> list[str]:
        return [key(name) for name in self.names]

    def take(self, rows: np.ndarray) -> "Labels":
        return Labels.gather(self.codes[rows], self.names, self.stored_as)

    def rename(self, names: Mapping[str, str]) -> "Labels":
        """The name "*" stands for all that are not listed."""
        by_key = {self.key_of(old): new for old, new in names.items()}
        renamed = (by_key.get(key(name), by_key.get("*", name)) for name in self.names)
        return Labels.gather(self.codes, renamed, self.stored_as)

    def key_of(self, value: str) -> str:
        """Of the label that the user means, who may give its stored code."""
        wanted = key(value)
        return key(self.stored_as[wanted]) if wanted in self.stored_as and wanted not in self.keys else wanted

    def places_in(self, values: Iterable[str]) -> np.ndarray:
        """Each row's place among `values`, or -1."""
        places = {self.key_of(value): place for place, value in enumerate(values)}
        return np.array([places.get(name, -1) for name in self.keys] + [-1])[self.codes]

    def tally(self) -> str:
        counts = np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))
        return listing((f"{self.names[i]!r} ({counts[i]:,})" for i in np.argsort(-counts, kind="stable")), most=10)
