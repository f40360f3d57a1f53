"""Finding the rows that belong to one person. Split between training and test, they would test memory alone."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairbench.data.columns import Columns
from fairbench.data.dataset import Features
from fairbench.data.features import IDENTIFIER_NAME, holds_dates

NO_PERSON = "none"
FEWEST_PERSONS = 20
MOST_ROWS_EACH = 50  # on average; a code that is commoner is a place or a category
ALL_BUT_ALWAYS = 0.98
_PERSON_NAME = re.compile(
    r"(?i)[\W_]*(account|applicant|borrower|client|customer|cust|defendant|employee|household|member|participant"
    r"|patient|person|respondent|student|subject|user)[\W_]*(id|no|nr|nbr|num|number|code|key|ref|name)?\W*"
)


@dataclass(frozen=True)
class Identifier:
    name: str
    codes: np.ndarray
    is_code: bool  # an amount can single a person out and still be a feature


def codes_of(columns: Columns, name: str, rows: np.ndarray) -> np.ndarray:
    """A number for each person. A row without a value is a person of its own."""
    codes = columns.labels(name).codes[rows]
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def repeating_identifiers(
    columns: Columns, others: Collection[str], rows: np.ndarray, groups: np.ndarray, y: np.ndarray
) -> Iterator[Identifier]:
    """Columns, dropped ones too, whose name or whose agreement with the group shows that they identify persons."""
    for name in (name for name in columns.names if name not in others and columns.names.count(name) == 1):
        if not columns.holds_plain_cells(name):
            continue
        column, says_person = columns[name], _PERSON_NAME.fullmatch(name)
        if column.n_spellings < max(FEWEST_PERSONS, 0 if says_person else len(y) / MOST_ROWS_EACH):
            continue
        named = bool(says_person or (IDENTIFIER_NAME.search(name) and column.n_spellings > len(y) / 10))
        is_number = column.mostly_numbers
        # Only a name earns the slow reading in which "c17" and "C17 " are one person.
        spelt = column.spelling_codes[rows].astype(np.int64)
        codes = np.where(spelt < 0, -1 - np.arange(len(y)), spelt)
        if named and not is_number:
            codes = codes_of(columns, name, rows)
        first, repeats = _repeats(codes)
        if not len(repeats) or (named and np.bincount(codes).max() > len(y) / 10):
            continue
        if not named:
            traits = (groups, y) if is_number else (groups,)
            enough = len(repeats) >= max(FEWEST_PERSONS, len(y) / 100)
            if not (enough and all(_always_agrees(trait, first, repeats) for trait in traits)):
                continue
            if not is_number and holds_dates(column.labels.names):
                continue
        yield Identifier(name, codes_of(columns, name, rows), is_code=named or not is_number)


def hash_rows(features: Features) -> np.ndarray:
    hashes = features.groups.astype(np.uint64)
    for column in (*features.numbers.T, *features.codes.T):
        hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + pd.util.hash_array(column)
    return hashes


def copied_rows(features: Features, y: np.ndarray) -> np.ndarray | None:
    """Numbers that join identical rows, if those are copies. Rows that are alike by chance have mixed labels."""
    codes, distinct = pd.factorize(hash_rows(features))
    first, repeats = _repeats(codes)
    if len(distinct) < max(FEWEST_PERSONS, len(y) / MOST_ROWS_EACH) or len(repeats) < len(y) / 200:
        return None
    # Look-alikes also agree where the label is all but certain, but then on the commoner label.
    is_rare = y == (y.mean() < 0.5)
    plain = is_rare[repeats].mean() >= is_rare.mean() / 2 and _always_agrees(y, first, repeats)
    return codes if plain and np.bincount(codes).max() <= len(y) / 10 else None


def _repeats(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row that repeats a code: the first row with that code, and the row itself."""
    numbered = pd.factorize(codes)[0]
    is_first = np.concatenate([[True], numbered[1:] > np.maximum.accumulate(numbered)[:-1]])
    repeats = np.flatnonzero(~is_first)
    return np.flatnonzero(is_first)[numbered[repeats]], repeats


def _always_agrees(trait: np.ndarray, first: np.ndarray, repeats: np.ndarray) -> bool:
    """Whether repeats share the trait, where chance would have made many of them differ."""
    by_chance = (1 - (np.bincount(trait) / len(trait))[trait[first]]).sum()
    return bool(by_chance >= 7 and (trait[first] != trait[repeats]).sum() <= (1 - ALL_BUT_ALWAYS) * by_chance)


def join(links: list[np.ndarray]) -> np.ndarray | None:
    """One numbering in which rows are together if any of these numberings has them together."""
    from scipy.sparse import coo_array, csgraph

    if not links:
        return None
    first, repeats = np.hstack([_repeats(codes) for codes in links])
    graph = coo_array((np.ones(len(first)), (first, repeats)), shape=(len(links[0]),) * 2)
    return pd.factorize(csgraph.connected_components(graph, directed=False)[1])[0] if len(first) else None
