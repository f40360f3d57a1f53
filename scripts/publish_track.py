"""Put a run folder's results into the table that ships with the package.

Usage: publish_track.py DIR [--submission]
A submission is refitted in part, and marked as verified or not. Without the flag, the folder replaces its tracks.
"""

import sys
from dataclasses import replace
from datetime import date
from pathlib import Path

import fairbench
from fairbench.protocol.settings import REVISION
from fairbench.results.boards import open_boards
from fairbench.standings.entering import scores_of, tasks_of
from fairbench.standings.scores import Scores
from fairbench.standings.tasks import Track, tasks


def publish(folder: Path, is_submission: bool) -> None:
    boards = open_boards([folder])
    for track in {Track(each.criterion.name, each.model, each.blind, each.axes["scenario"]) for each in boards}:
        if is_submission:
            published, found = Scores.published(track), fairbench.benchmark(verify=folder, **vars(track))
            if len(found.standing.scores.lines) != len(found.standing.methods) * len(published.lines) / len(
                published.entrants
            ):
                sys.exit(f"The submission lacks tasks of {track.name}.")
            if taken := [
                name
                for name in found.entered
                if name in published.entrants and published.entrants[name].origin == "built in"
            ]:
                sys.exit(f"{taken[0]} is the name of a built-in method.")
            scores = found.standing.scores
        else:
            scores = scores_of(boards, track, tasks(track), "built in")
            sizes = sorted({task.train_rows for task in tasks_of(boards, track, tasks(track)).values()})
            if len(scores.lines) != len(scores.entrants) * sum(task.splits for task in tasks(track, sizes=sizes)):
                sys.exit(f"The run of {track.name} is unfinished. Each of its training sizes needs all its tasks.")
        replace(scores, date=date.today().isoformat(), revision=REVISION).publish()
        print(f"{track.name}: {len(scores.entrants)} methods, {len({line[:2] for line in scores.lines})} tasks")


if __name__ == "__main__":
    publish(Path(sys.argv[1]), "--submission" in sys.argv)
