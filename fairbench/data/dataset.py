"""A data set as the protocol sees it."""

import hashlib
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel


class GroupSummary(BaseModel):
    name: str
    rows: int
    positives: int


class DataSummary(BaseModel):
    """What a run folder keeps about a data set. It holds no row."""

    name: str
    title: str
    source: str
    licence: str
    citation: str
    bibtex: str
    problems: list[str]
    checksums: dict[str, str]
    fingerprint: str
    target: str
    labels: tuple[str, str]  # negative, positive
    favourable: int | None
    protected: list[str]
    groups: list[GroupSummary]
    numeric: list[str]
    categorical: list[str]
    left_out: dict[str, str]
    notes: list[str]

    @property
    def rows(self) -> int:
        return sum(group.rows for group in self.groups)

    @property
    def base_rate(self) -> float:
        return sum(group.positives for group in self.groups) / self.rows


@dataclass(frozen=True)
class Features:
    """Rows before encoding. Groups are numbered from 0 in order of first appearance."""

    numbers: np.ndarray
    codes: np.ndarray
    groups: np.ndarray
    defines_group: np.ndarray  # for each column of `numbers`

    def take(self, rows: np.ndarray) -> "Features":
        return Features(self.numbers[rows], self.codes[rows], self.groups[rows], self.defines_group)


@dataclass(frozen=True)
class Dataset:
    features: Features
    y: np.ndarray
    current: np.ndarray | None = None  # the decisions of the user's present model

    @property
    def groups(self) -> np.ndarray:
        return self.features.groups

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    def fingerprint(self) -> str:
        """Covers all that a fit can see, and no names: rewording a card leaves it alone."""
        rows = self.features
        return hash_arrays(rows.numbers, rows.codes, rows.groups, rows.defines_group, self.y)


def hash_arrays(*arrays: np.ndarray) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.shape}".encode())
        digest.update(np.nan_to_num(array.astype("<f8"), nan=np.inf).tobytes())  # NaN has many bit patterns
    return digest.hexdigest()
