"""Putting further methods in their place among the published ones."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from fairbench.standings.scores import Scores, published_tracks
from fairbench.standings.standing import Standing
from fairbench.standings.tasks import Track, tasks
from fairbench.store.records import CONSTANT, UNCONSTRAINED
from fairbench.support.errors import InputError

if TYPE_CHECKING:
    from fairbench.leaderboards.boards import Board

BASELINES = (CONSTANT, UNCONSTRAINED)


@dataclass(frozen=True, repr=False)
class Contest:
    """A track's standing, with what a reader must be told about it."""

    standing: Standing
    entered: list[str] = field(default_factory=list)  # the methods that are not from the published table
    against: str | None = None
    quick: bool = False
    notes: list[str] = field(default_factory=list)
    failed: bool = False  # a fit, a download or the verification


def tracks_covered_by(boards: "Sequence[Board]") -> list[Contest]:
    """For a run on all the benchmark's data sets: the published tracks, with any methods that the run enters."""
    public = {board.record.summary.name for board in boards if board.record.source.reference}
    if not public >= {task.dataset for task in tasks(Track())}:
        return []
    from fairbench.standings.entering import scores_of  # it needs pandas, which a small site does without

    found = []
    for track in published_tracks():
        published = Scores.published(track)
        found.append(Contest(Standing(published)))
        with suppress(InputError):  # a run that cannot enter still has its leaderboards
            own = scores_of(boards, track, tasks(track), "yours")
            entered = [
                name
                for name, each in own.entrants.items()
                if name not in published.entrants or each.code != published.entrants[name].code
            ]
            standing, notes = on_shared_tasks(published, own, entered)
            found[-1] = Contest(standing, entered, notes=notes)
    return found


def on_shared_tasks(published: Scores, own: Scores, entered: list[str]) -> tuple[Standing, list[str]]:
    """Every method is compared on the same tasks."""
    rows = {line[:3]: line.rows for line in published.lines if line.rows}
    if other := [line for line in own.lines if line.rows and rows.get(line[:3], line.rows) != line.rows]:
        raise InputError(
            f"The rows or splits of {other[0].dataset} are not those of the published results, so they do not compare."
        )
    scores = published.joined_by(own, entered)
    if UNCONSTRAINED not in scores.entrants:
        raise InputError(f"This track is not published, so the folder must hold {UNCONSTRAINED} too.")
    counts = Counter(line[:2] for line in scores.lines if line.split == 0)
    lines = [line for line in scores.lines if counts[line[:2]] == len(scores.entrants)]
    if not lines:
        raise InputError("There is no task that every method has finished.")
    shared = len({line[:2] for line in lines})
    notes = (
        [f"All methods are compared on the {shared} of {len(counts)} tasks that ran."] if shared < len(counts) else []
    )
    return Standing(replace(scores, lines=lines)), notes
