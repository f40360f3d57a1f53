"""A track's results as a tidy table, with a line for each method on each split of each task."""

import csv
import gzip
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple, Self

from fairbench.standings.tasks import Task, Track
from fairbench.store.records import MethodFacts
from fairbench.support.writing import write_atomically

PUBLISHED = Path(str(files("fairbench_datasets"))) / "benchmark"
DIGITS = 6
PUBLISHED_FACTS = {"aim", "base_model", "candidates", "code", "origin"}


class Score(NamedTuple):
    dataset: str
    train_rows: int
    split: int
    method: str
    frontier_score: float | None  # None if the method failed on this task
    seconds: float
    rows: str  # identifies the data and the split, so that results from elsewhere are known to be paired


@dataclass
class Scores:
    track: Track
    lines: list[Score] = field(default_factory=list)
    entrants: dict[str, MethodFacts] = field(default_factory=dict)
    date: str = ""
    revision: int = 0  # of the protocol

    def within(self, tasks: Iterable[Task]) -> "Scores":
        splits = {(task.dataset, task.train_rows): task.splits for task in tasks}
        lines = [line for line in self.lines if line.split < splits.get(line[:2], 0)]
        present = {line.method for line in lines}
        entrants = {name: each for name, each in self.entrants.items() if name in present}
        return Scores(self.track, lines, entrants, self.date, self.revision)

    def joined_by(self, others: "Scores", methods: Sequence[str]) -> "Scores":
        """With those methods' lines from the others, in place of any of the same name."""
        lines = [line for line in self.lines if line.method not in methods]
        lines += [line for line in others.lines if line.method in methods]
        entrants = self.entrants | {name: others.entrants[name] for name in methods}
        return Scores(self.track, lines, entrants, self.date, self.revision)

    @classmethod
    def published(cls, track: Track) -> Self:
        """Empty for a track that is not published."""
        if not (about := PUBLISHED / f"{track.name}.json").is_file():
            return cls(track)
        stored = json.loads(about.read_bytes())
        _, *rows = csv.reader(io.StringIO(gzip.decompress(about.with_suffix(".csv.gz").read_bytes()).decode()))
        lines = [
            Score(dataset, int(size), int(split), method, float(score) if score else None, float(seconds), fingerprint)
            for dataset, size, split, method, score, seconds, fingerprint in rows
        ]
        entrants = {name: MethodFacts(**each) for name, each in stored["entrants"].items()}
        return cls(track, lines, entrants, stored["date"], stored["revision"])

    def publish(self) -> None:
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows([Score._fields, *sorted(self.lines)])
        entrants = {
            name: self.entrants[name].model_dump(mode="json", include=PUBLISHED_FACTS) for name in sorted(self.entrants)
        }
        about = {"track": asdict(self.track), "date": self.date, "revision": self.revision, "entrants": entrants}
        write_atomically(PUBLISHED / f"{self.track.name}.csv.gz", gzip.compress(text.getvalue().encode(), mtime=0))
        write_atomically(PUBLISHED / f"{self.track.name}.json", json.dumps(about, indent=1) + "\n")


def published_tracks() -> list[Track]:
    """The main one first, and each criterion's together."""
    tracks = [Track(**json.loads(path.read_bytes())["track"]) for path in sorted(PUBLISHED.glob("*.json"))]
    return sorted(tracks, key=_place)


def _place(track: Track) -> tuple[bool, str, bool, bool, bool]:
    is_other_criterion, is_other_model = track.criterion != Track.criterion, track.model != Track.model
    return is_other_criterion, track.criterion_name, is_other_model, track.blind, bool(track.scenario)
