"""Stored cells, gathered into boards: one for each data set, criterion and base model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from fairbench.errors import InputError, listing
from fairbench.protocol.outcome import Outcome
from fairbench.protocol.selection import Choice, choose
from fairbench.results.folder import RunFolder
from fairbench.results.records import DataRecord, Entry, Manifest


@dataclass(frozen=True)
class Series:
    """A method's outcomes over the repeats."""

    entry: Entry
    record: DataRecord
    stored: list[Outcome | None]

    @property
    def name(self) -> str:
        return self.entry.method

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return [outcome for outcome in self.stored if outcome is not None]

    @cached_property
    def problem(self) -> str | None:
        """Why there are no figures. A mean over the repeats that happened to finish would mislead."""
        if errors := [outcome.error for outcome in self.outcomes if outcome.error]:
            return f"{errors[0]} ({len(errors)} of {len(self.stored)} repeats)"
        if missing := len(self.stored) - len(self.outcomes):
            return f"{missing} of {len(self.stored)} repeats are unfinished or damaged; run again to compute them"
        return self.entry.skipped or self.entry.error

    @property
    def status(self) -> str:
        return "skipped" if self.entry.skipped else "failed" if self.problem else "ok"

    @cached_property
    def _selection_counts(self) -> list[np.ndarray]:
        part = self.record.protocol.select_on
        return [np.array([getattr(each, part) for each in outcome.candidates]) for outcome in self.outcomes]

    def choices(self, max_gap: float | None = None, gap_weight: float = 1.0) -> list[Choice]:
        protocol, criterion = self.record.protocol, self.entry.criterion
        return [choose(counts, criterion, protocol, max_gap, gap_weight) for counts in self._selection_counts]

    def test_counts(self, choices: Sequence[Choice]) -> np.ndarray:
        pairs = zip(self.outcomes, choices, strict=True)
        return np.array([outcome.candidates[choice.index].test for outcome, choice in pairs])


@dataclass
class Board:
    record: DataRecord
    criterion: str
    model: str
    series: list[Series] = field(default_factory=list)


def gather(manifest: Manifest, folder: RunFolder) -> list[Series]:
    keys = {key for entry in manifest.entries for key in entry.cells}
    cells = {key: folder.read(key) for key in keys}
    return [
        Series(entry, manifest.datasets[entry.dataset], [cells[key] for key in entry.cells])
        for entry in manifest.entries
    ]


def into_boards(series: Iterable[Series]) -> list[Board]:
    boards: dict[tuple[str, str, str], Board] = {}
    for each in series:
        entry = each.entry
        boards.setdefault(entry.board, Board(each.record, entry.criterion, entry.model)).series.append(each)
    return list(boards.values())


def open_boards(paths: Sequence[Path]) -> list[Board]:
    """Join run folders. A name that stands for different results in two of them is shown twice."""
    joined: dict[tuple[tuple[str, str, str], str], Series] = {}
    earlier: dict[str, tuple[Path, DataRecord]] = {}
    for path in paths:
        folder = RunFolder(path)
        manifest = folder.manifest()
        _require_comparable(earlier, path, manifest)
        earlier = {name: (path, record) for name, record in manifest.datasets.items()} | earlier
        for series in gather(manifest, folder):
            name = series.name
            while (twin := joined.get((series.entry.board, name))) and not _same_results(twin, series):
                name = f"{name} ({path.resolve().name})"
            renamed = replace(series, entry=series.entry.model_copy(update={"method": name}))
            joined.setdefault((series.entry.board, name), renamed)
    boards = into_boards(joined.values())
    for board in boards:
        if len({tuple(o.split for o in series.outcomes) for series in board.series if series.status == "ok"}) > 1:
            raise InputError(
                f"The runs on {board.record.summary.name} were tested on different rows, although their settings "
                "agree. Their versions of scikit-learn split differently; repeat one run with the other's version."
            )
    return boards


def _same_results(first: Series, second: Series) -> bool:
    return [o.candidates for o in first.outcomes] == [o.candidates for o in second.outcomes]


def _require_comparable(earlier: dict[str, tuple[Path, DataRecord]], path: Path, manifest: Manifest) -> None:
    if earlier and not earlier.keys() & manifest.datasets.keys():
        raise InputError(
            f"The folders' data differ: {path} has {listing(manifest.datasets)}, and those before it "
            f"{listing(earlier)}."
        )
    for name in sorted(earlier.keys() & manifest.datasets.keys()):
        (other_path, theirs), ours = earlier[name], manifest.datasets[name]
        where = f"{other_path} and {path} cannot be compared on {name}"
        if theirs.protocol != ours.protocol:
            raise InputError(f"{where}: the protocol differs ({theirs.protocol.differences(ours.protocol)}).")
        if theirs.summary.fingerprint != ours.summary.fingerprint:
            aspects = ("rows", "target", "labels", "protected", "numeric", "categorical")
            pairs = [(aspect, getattr(theirs.summary, aspect), getattr(ours.summary, aspect)) for aspect in aspects]
            differences = [f"{aspect} {a} against {b}" for aspect, a, b in pairs if a != b]
            raise InputError(f"{where}: the data differ ({listing(differences) or 'values or order of the rows'}).")
