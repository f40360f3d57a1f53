"""What the cells of a column mean: missing, a number, or one of a few labels."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairbench.errors import InputError, listing

SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
MISSING = frozenset(
    {"", "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "nan", "null", "<na>", *SPREADSHEET_ERRORS}
)
MISSING_NUMBER = frozenset({"none", "missing", "unknown"})  # as labels, these are real answers

_WHOLE = re.compile(r"([+-]?)0*(\d+)(?:[.,]0{1,2})?")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u00ad\x1a"))
_DECORATION = r"[$€£¥%]|(?<=\d)[ '’](?=\d{3})"
_NUMBER = {
    ".": r"[+-]?(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d*)?|\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|[+-]?inf",
    ",": r"[+-]?(?:[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?|\d+,?\d*|,\d+)(?:e[+-]?\d+)?|[+-]?inf",
}


def tidy(cell: Any) -> str:
    """A cell as text, without stray spaces."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return " ".join(unicodedata.normalize("NFC", str(cell)).translate(_INVISIBLE).split())


def key(cell: Any) -> str:
    """What two spellings of one label share: "Male " and "male", or "1" and "1.0"."""
    text = unicodedata.normalize("NFKC", tidy(cell)).casefold()
    whole = _WHOLE.fullmatch(text)
    return whole[1].strip("+") + whole[2] if whole else text


@dataclass(frozen=True)
class Labels:
    """A column of categories. Codes index `names`, and -1 is missing."""

    codes: np.ndarray
    names: list[str]

    @classmethod
    def gather(cls, codes: np.ndarray, names: Iterable[str | None]) -> "Labels":
        """Join the names that share a key, and number them in order of first appearance."""
        spellings = list(names)
        joined, _ = pd.factorize(np.array([name and key(name) for name in spellings] + [None], dtype=object))
        rows = joined[codes]
        present = rows >= 0
        renumbered = np.full(len(codes), -1)
        renumbered[present], order = pd.factorize(rows[present])
        uses = np.bincount(codes[present], minlength=len(spellings))
        commonest = {joined[i]: spellings[i] for i in np.lexsort((-np.arange(len(uses)), uses))}
        return cls(renumbered, [str(commonest[code]) for code in order])

    @cached_property
    def keys(self) -> list[str]:
        return [key(name) for name in self.names]

    def take(self, rows: np.ndarray) -> "Labels":
        return Labels.gather(self.codes[rows], self.names)

    def rename(self, names: Mapping[str, str]) -> "Labels":
        """The name "*" stands for all that are not listed."""
        by_key = {key(old): new for old, new in names.items()}
        return Labels.gather(self.codes, (by_key.get(key(name), by_key.get("*", name)) for name in self.names))

    def places_in(self, values: Iterable[str]) -> np.ndarray:
        """Each row's place among `values`, or -1."""
        places = {key(value): place for place, value in enumerate(values)}
        return np.array([places.get(name, -1) for name in self.keys] + [-1])[self.codes]

    def tally(self) -> str:
        counts = np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))
        return listing((f"{self.names[i]!r} ({counts[i]:,})" for i in np.argsort(-counts, kind="stable")), most=10)


class Column:
    """One column, which can be read as labels or as numbers. Work is done once per distinct value."""

    def __init__(self, name: str, cells: pd.Series, missing: Collection[str] = ()) -> None:
        self.name = name
        self._missing = MISSING | {key(marker) for marker in missing}
        if cells.dtype == object:
            cells = cells.where(cells != "").infer_objects()
        self._typed = cells.dtype.kind in "iuf"
        try:
            self._codes, self._distinct = pd.factorize(cells)
        except TypeError:
            raise InputError(f"Column {name!r} holds lists or records. Leave it out with --drop.") from None

    @cached_property
    def _texts(self) -> list[str | None]:
        texts = (tidy(cell) for cell in self._distinct.tolist())
        return [None if key(text) in self._missing else text for text in texts]

    @cached_property
    def labels(self) -> Labels:
        return Labels.gather(self._codes, self._texts)

    @cached_property
    def _digits(self) -> pd.Series:
        """The distinct values that are present, without currency signs and the like."""
        texts = pd.Series(self._texts, dtype="str").dropna().str.normalize("NFKC").str.lower()
        texts = texts[~texts.isin(MISSING_NUMBER)].astype(object)
        texts = texts.str.replace(_DECORATION, "", regex=True).str.replace("−", "-").str.strip()
        return texts.str.replace(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", regex=True)  # accountants' negatives

    @cached_property
    def _readable(self) -> dict[str, pd.Series]:
        return {mark: self._digits.str.fullmatch(pattern, flags=re.ASCII) for mark, pattern in _NUMBER.items()}

    @property
    def decimal_marks(self) -> list[str]:
        """The decimal marks under which every value is a number."""
        return list(_NUMBER) if self._typed else [mark for mark, fits in self._readable.items() if fits.all()]

    @property
    def reads_two_ways(self) -> bool:
        return not self._typed and len(self.decimal_marks) == 2 and self._digits.str.contains("[.,]").any()

    @property
    def mostly_numbers(self) -> bool:
        """True for a column of numbers with a few slips; false for labels such as 1, 2, 3+."""
        if self.decimal_marks:
            return True
        numbers = self._readable["."] | self._readable[","]
        rows = np.bincount(self._codes[self._codes >= 0], minlength=len(self._texts))[numbers.index]
        return bool(numbers.sum() > 10 and (numbers.mean() > 0.5 or rows[numbers].sum() > rows.sum() / 2))

    def numbers(self, decimal: str | None, point_by_default: bool) -> np.ndarray:
        """`decimal` settles a column that reads either way, such as one that holds only 1,250 and 980."""
        distinct = np.full(len(self._distinct) + 1, np.nan)
        if self._typed:
            distinct[:-1] = np.asarray(self._distinct, dtype=float)
            if self._missing != MISSING:
                distinct[:-1][[text is None for text in self._texts]] = np.nan
        else:
            mark = self._choose_mark(decimal, point_by_default)
            plain = self._digits.str.replace("," if mark == "." else ".", "").str.replace(",", ".")
            distinct[plain.index] = plain.astype(float)
            if self._unit() == "%":  # a spreadsheet shows 29.5% and stores 0.295
                distinct /= 100
        if np.isinf(distinct).any():
            raise InputError(f"Column {self.name!r} holds an infinite value. Mend it, or pass --missing inf.")
        return distinct[self._codes]

    def _choose_mark(self, decimal: str | None, point_by_default: bool) -> str:
        marks = self.decimal_marks
        if not marks:
            fits = max(self._readable.values(), key=lambda readable: readable.sum())
            odd = listing((repr(self._texts[i]) for i in fits.index[~fits]), most=5)
            raise InputError(
                f"Column {self.name!r} should hold numbers but also has {odd}. Mend those cells, or name them "
                "with --missing, or pass the column to --categorical or --drop."
            )
        if len(marks) == 1 or decimal:
            return decimal if decimal in marks else marks[0]
        doubtful = self._digits[self._digits.str.contains("," if point_by_default else "[.,]")]
        if len(doubtful):
            raise InputError(
                f"In column {self.name!r}, {doubtful.iloc[0]!r} may have a decimal mark or a thousands separator. "
                "Name the decimal mark with --decimal . or --decimal ,"
            )
        return "."

    def _unit(self) -> str:
        texts = [str(self._texts[i]) for i in self._digits.index]
        example = {"".join(re.findall("[$€£¥%]", text)): text for text in texts}
        if len(example.keys() - {""}) > 1 or example.keys() == {"", "%"}:
            raise InputError(f"Column {self.name!r} mixes units: {listing(map(repr, example.values()))}.")
        return max(example, default="")
