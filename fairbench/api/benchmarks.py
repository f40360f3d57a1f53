"""`fairbench.benchmark`: the published standing, with further methods in place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairbench.api.keywords import BENCHMARK
from fairbench.api.results import as_frame
from fairbench.kinds.accepting import as_criterion
from fairbench.measures import CRITERIA
from fairbench.plugins.references import short_name
from fairbench.protocol.settings import Protocol
from fairbench.reports import standing as reporting
from fairbench.reports.output import Output
from fairbench.running.execution import Execution
from fairbench.running.naming import by_name, listed
from fairbench.standings.joining import BASELINES, Contest, on_shared_tasks
from fairbench.standings.scores import Scores, published_tracks
from fairbench.standings.tasks import Request, Task, Track, tasks
from fairbench.store.records import POST_PROCESSING, UNCONSTRAINED
from fairbench.support.advice import Advised
from fairbench.support.errors import InputError, listing, require_known
from fairbench.support.options import by_record, documenting

if TYPE_CHECKING:
    from pandas import DataFrame

    from fairbench.leaderboards.boards import Board

DEFAULT_FOLDER = Path("runs/local/benchmark")


@dataclass(frozen=True, repr=False)
class Benchmark(Contest):
    """A track's standing, as `benchmark` returns it. Printing it gives the table.

    Attributes
    ----------
    standing
        The scores, and each method's place.
    entered
        The methods that are not from the published table.
    against
        The method that the differences are from, if not the leader.
    quick
        Whether it is a preview.
    notes
        What a reader must be told.
    failed
        Whether a fit, a download or the verification failed.
    """

    def render(self, format: str = "table", *, splits: bool = False) -> str:
        """As text in this `format`: table, markdown, latex, csv or json. `splits` gives a row for every split."""
        return reporting.render(self, Output(format, splits=splits))

    def to_frame(self) -> "DataFrame":
        """One row for each method."""
        return as_frame(reporting.flat_rows(self))

    def splits(self) -> "DataFrame":
        """One row for each method on each split of each task."""
        return as_frame(reporting.split_rows(self))

    def __repr__(self) -> str:
        return self.render()


@documenting(BENCHMARK)
def benchmark(methods: Any = None, **options: Any) -> Benchmark:
    """The published standing of a track, with further methods fitted on the same splits and put in their place.

    `methods` takes all that it does in `run`. Where they come from a folder, the track is read from it too.

    Parameters
    ----------
    {options}
    quiet
        Print no progress.

    Examples
    --------
    >>> standing = fairbench.benchmark(criterion="demographic_parity", blind=True).to_frame()
    >>> bool(standing.frontier_score.is_monotonic_increasing)
    True
    """
    given = by_record({name: value for name, value in options.items() if value is not None}, BENCHMARK)
    asked, execution = Request(methods, **given[Request]), Execution(**given[Execution])
    folder = asked.verify or asked.out
    track = _track(given[Track], None if methods else folder)
    wanted = tasks(track, listed(asked.dataset), listed(asked.train_rows), asked.quick)
    published, against = Scores.published(track).within(wanted), asked.against and short_name(asked.against)
    if published.lines:
        wanted = [task for task in wanted if (task.dataset, task.train_rows) in {line[:2] for line in published.lines}]
    if methods:
        own, notes, failed = _fitted(methods, published, wanted, Path(folder or DEFAULT_FOLDER), against, execution)
    elif folder:
        own, notes, failed = _stored(Path(folder), track, wanted, execution if asked.verify else None)
    elif published.lines:
        own, notes, failed = Scores(track), [], False
    else:
        raise InputError(_unpublished(track))
    entered = [name for name in own.entrants if name not in BASELINES or name not in published.entrants]
    standing, left_out = on_shared_tasks(published, own, entered)
    if against:
        require_known("method in this standing", against, standing.methods)
    failed |= any(place.failed_tasks for place in standing.places if place.method in entered)
    entered = [name for name in entered if name not in BASELINES]
    return Benchmark(standing, entered, against, asked.quick, [*notes, *left_out], failed)


def _track(given: dict[str, Any], folder: str | PathLike[str] | None) -> Track:
    if not isinstance(given.get("model", ""), str):
        raise InputError("A track's base model goes by an installed name, or by FILE.py:NAME.")
    if "scenario" in given:
        given["scenario"] = Protocol.parse({"scenario": given["scenario"]}, "Options").scenario
    if "criterion" in given and not isinstance(given["criterion"], str):
        given["criterion"] = as_criterion(given["criterion"]).for_estimators
    asked = Track(**given)
    if not folder:
        return asked
    from fairbench.leaderboards.boards import open_boards

    held = dict.fromkeys(
        Track(
            CRITERIA.get(board.criterion.name, board.criterion).for_estimators,
            board.model,
            board.blind,
            board.key.scenario,
        )
        for board in open_boards([Path(folder)])
    )
    fitting = [track for track in held if replace(track, **given).name == track.name]
    if asked.name in (track.name for track in fitting) or not fitting:
        return asked
    if len(fitting) > 1:
        raise InputError(
            f"{folder} holds several tracks: {listing(track.name for track in fitting)}. Choose one with --criterion, "
            "--model, --blind or --scenario."
        )
    return replace(fitting[0], **given)


def _unpublished(track: Track) -> str:
    if sizes := sorted({line.train_rows for line in Scores.published(track).lines}):
        return (
            f"The track {track.name} is published for --train-rows {','.join(map(str, sizes))} only. For other sizes, "
            "and for --quick, fit some methods with --methods."
        )
    return (
        f"The track {track.name} has no published results. Fit some with --methods, or choose from: "
        f"{listing(each.name for each in published_tracks())}."
    )


def _fitted(
    methods: Any, published: Scores, wanted: list[Task], folder: Path, against: str | None, execution: Execution
) -> tuple[Scores, list[str], bool]:
    from fairbench.leaderboards.boards import read_boards
    from fairbench.standings.entering import fit, scores_of

    track, named = published.track, by_name(methods, "methods")
    if not published.lines:  # something to compare with
        named = {UNCONSTRAINED: UNCONSTRAINED, **({} if track.blind else {POST_PROCESSING: POST_PROCESSING}), **named}
    if against and "all" not in named:
        require_known("method in this standing", against, [*published.entrants, *map(short_name, named)])
    done = fit(track, wanted, named, folder, execution)
    notes = [Advised(f"Not run: {name}.", reason) for name, reason in done.not_fetched.items()]
    boards = read_boards(done.manifest, done.folder)
    return scores_of(boards, track, wanted, "yours"), [*notes, *_failures(boards)], bool(done.not_fetched)


def _failures(boards: "Sequence[Board]") -> list[str]:
    first = {each.name: (board, each) for board in reversed(boards) for each in board.series if each.status == "failed"}
    return [f"{name} failed on {board.record.summary.name}: {each.problem}." for name, (board, each) in first.items()]


def _stored(
    folder: Path, track: Track, wanted: list[Task], execution: Execution | None
) -> tuple[Scores, list[str], bool]:
    from fairbench.leaderboards.boards import open_boards
    from fairbench.standings.entering import scores_of
    from fairbench.standings.verifying import TOLERANCE, verify

    boards, failed = open_boards([folder]), False
    notes = _failures(boards)
    scores = scores_of(boards, track, wanted, "not verified")
    if not (submitted := [name for name in scores.entrants if name not in BASELINES]):
        raise InputError(
            f"{folder} holds no finished results on these tasks of the track {track.name}. For a preview, add --quick."
        )
    if execution is None:
        return scores, notes, failed
    for name in submitted:
        verdict = verify(name, folder, boards, track, wanted, execution)
        wrong = [f"{cell} by {apart:.3f}" for cell, apart in verdict.differences.items() if not apart <= TOLERANCE]
        if verdict.verified:
            scores.entrants[name].origin = "verified"
            notes.append(f"{name} is verified: {len(verdict.differences)} cells were refitted, and all agree.")
        else:
            notes.append(f"{name} is not verified. Refitted, it differs on: {'; '.join(wrong) or 'no finished cell'}.")
        failed |= not verdict.verified
    return scores, notes, failed
