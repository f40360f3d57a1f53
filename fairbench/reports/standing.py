"""The benchmark's standing in every format."""

from collections.abc import Iterator
from dataclasses import replace

from fairbench.inference.statistics import Estimate
from fairbench.measures import CRITERIA
from fairbench.plugins.references import short_name
from fairbench.reports import latex, markdown, rows, terminal
from fairbench.reports.document import Block, Bullets, Heading
from fairbench.reports.grid import Grid
from fairbench.reports.grids import marked_rank
from fairbench.reports.output import Output
from fairbench.reports.wording import Detailed, Numeral, counted, describe_scenario, difference, joined, number, numeral
from fairbench.standings.joining import Contest
from fairbench.standings.standing import CLOSE, Place, Standing
from fairbench.standings.tasks import Track
from fairbench.store.records import CONSTANT, OURS, POST_PROCESSING, UNCONSTRAINED
from fairbench.support.errors import listing

FEWEST_TO_TEST = 5  # data sets
MARKS = f"~: shown to be within {CLOSE:g} of the leader. ?: not shown to be that close, nor to be behind the leader."
PREVIEW = "A preview: every method is shown on the bundled data sets and three splits. Do not publish it."


def render(found: Contest, output: Output) -> str:
    if output.is_data:
        return rows.as_data(split_rows(found) if output.splits else flat_rows(found), output.format)
    if output.format == "latex":
        return latex.document([as_latex(found)])
    return (terminal if output.format == "table" else markdown).render(_parts(found))


def as_latex(found: Contest) -> str:
    track, preview = found.standing.scores.track, [PREVIEW] if found.quick else []
    noted = replace(grid(found), note=" ".join([*preview, *remarks(found), legend(found)]))
    return latex.table(noted, title(track), f"standing-{track.name}")


def title(track: Track) -> str:
    return f"The standing: {setting(track)}"


def setting(track: Track) -> str:
    criterion = CRITERIA[track.criterion].label if track.criterion in CRITERIA else track.criterion_name
    parts = [criterion, f"{short_name(track.model)} base model", "blind" if track.blind else "aware", track.scenario]
    return ", ".join(filter(None, parts))


def _parts(found: Contest) -> Iterator[Block]:
    yield Heading(title(found.standing.scores.track))
    if found.quick:
        yield PREVIEW
    yield from (_about_entrant(found.standing, method) for method in found.entered if len(found.entered) <= 3)
    yield verdict(found.standing)
    yield grid(found)
    yield Bullets(list(remarks(found)))
    yield legend(found)


def _about_entrant(standing: Standing, method: str) -> str:
    place = next(each for each in standing.places if each.method == method)
    if not place.rank:
        return f"{method} has no rank, as it failed on {place.failed_tasks} of {counted(len(standing.tasks), 'task')}."
    best_rival = next((name for name in standing.ranked if name != method), CONSTANT)
    rivals = dict.fromkeys([best_rival, POST_PROCESSING])
    differences = [
        f"{difference(standing.difference(method, rival))} from {rival}"
        for rival in rivals
        if rival in standing.methods and rival != method
    ]
    return f"{method} is number {place.rank} of {len(standing.ranked)}, at {joined(differences)}. Below 0 is better."


def verdict(standing: Standing) -> str:
    def named(kind: str) -> list[str]:
        return [place.method for place in standing.places if place.standing == kind]

    if not standing.ranked:
        return "No method has a rank, as each failed on half of the tasks or more."
    leader, where = standing.leader, f"Over {counted(len(standing.datasets), 'data set')}"
    if len(standing.datasets) < FEWEST_TO_TEST:
        return f"{where}, {leader} has the best mean. So few data sets say little about others."
    sentences = [f"{where}, {leader} comes first."]
    if UNCONSTRAINED in (*named("close"), *named("undecided")):
        sentences.append("It is not shown to beat using no method.")
    if leader == OURS:
        sentences.append("It is this project's own method.")
    if close := named("close"):
        sentences.append(f"Sharing the lead: {joined(close)}.")
    if undecided := named("undecided"):
        sentences.append(f"Undecided: {joined(undecided)}.")
    return " ".join([*sentences, f"Shown to be behind: {len(named('behind'))} of {len(standing.ranked) - 1} rivals."])


def grid(found: Contest) -> Grid:
    standing, other = found.standing, found.against or found.standing.leader
    at_sizes = [standing.at(size) for size in standing.sizes] if len(standing.sizes) > 1 else []
    ranks = [{place.method: place.rank for place in each.places} for each in at_sizes]
    lines = [
        [
            marked_rank(place.rank, place.standing),
            Detailed(place.method, f"failed {place.failed_tasks}" if place.failed_tasks else ""),
            number(place.score),
            Numeral("", Estimate(0)) if place.method == other else difference(standing.difference(place.method, other)),
            numeral(place.win_rate, ".0%"),
            *([" / ".join(str(each[place.method] or "-") for each in ranks)] if ranks else []),
            numeral(standing.scores.entrants[place.method].candidates, "d"),
            numeral(place.seconds, ".1f"),
        ]
        for place in standing.places
    ]
    by_size = [" / ".join(f"{size // 1000}k" for size in standing.sizes)] if ranks else []
    header = ["#", "method", "score", f"minus {other}", "wins", *by_size, "tried", "seconds"]
    ranked = [line for line, place in enumerate(standing.places) if place.rank]
    return Grid("", header, lines, names=2).with_best({"score": -1, "wins": 1}, ranked)


def remarks(found: Contest) -> Iterator[str]:
    standing, track = found.standing, found.standing.scores.track
    yield from found.notes
    if track.scenario:
        yield describe_scenario(track.scenario)
    methods: dict[str, list[str]] = {}
    for place in standing.places:
        for note in _notes_on(place, standing):
            methods.setdefault(note, []).append(place.method)
    yield from (f"{listing(names)}: {note}." for note, names in methods.items())
    if len(standing.datasets) >= FEWEST_TO_TEST:
        yield f"A test at 5% tells {standing.separated:.0%} of the pairs of methods apart."


def _notes_on(place: Place, standing: Standing) -> Iterator[str]:
    entrant, track = standing.scores.entrants[place.method], standing.scores.track
    if entrant.origin != "built in":
        yield "fitted here" if entrant.origin == "yours" else f"not built in, and {entrant.origin}"
    elif place.method == OURS:
        yield "made by this benchmark's authors, and not peer reviewed"
    if place.failed_tasks:
        tasks = f"{place.failed_tasks} of {counted(len(standing.tasks), 'task')}"
        yield f"failed or had an undefined gap on {tasks}, and has the worst method's score there"
    if entrant.aim and track.criterion in CRITERIA and entrant.aim.name != track.criterion:
        yield f"aims at {entrant.aim.label}"
    if place.rank and not entrant.base_model:
        yield "has a model of its own, so its place may be due to that"


def legend(found: Contest) -> str:
    standing = found.standing
    sizes = joined([f"{size:,}" for size in standing.sizes])
    published = f" Published {standing.scores.date}." if standing.scores.date and not found.quick else ""
    return (
        "Score: the frontier score, which is error plus weighted gaps on test rows, so lower is better. It is the mean "
        f"over {counted(len(standing.tasks), 'task')} with {sizes} training rows, in which each data set counts once. "
        f"Ranges are 95% intervals, paired over the data sets. {MARKS} These marks allow for the number of rivals, and "
        "the intervals do not. Wins: the share of rivals beaten on the same split. "
        f"{'Then comes the rank at each size. ' if len(standing.sizes) > 1 else ''}Tried: its number of candidates. "
        f"Seconds: the median CPU time for a split.{published}"
    )


def flat_rows(found: Contest) -> list[rows.Line]:
    standing, other = found.standing, found.against or found.standing.leader
    at_sizes = {size: {place.method: place for place in standing.at(size).places} for size in standing.sizes}
    return [
        rows.defined(
            {
                **vars(standing.scores.track),
                "criterion": standing.scores.track.criterion_name,
                "method": place.method,
                "rank": place.rank,
                "frontier_score": place.score,
                **rows.spread("frontier_score_diff", standing.difference(place.method, other)),
                "standing": place.standing,
                "close_to_leader": place.standing == "close",
                "win_rate": place.win_rate,
                "datasets": len(standing.datasets),
                **{f"frontier_score_{size}": each[place.method].score for size, each in at_sizes.items()},
                **{f"rank_{size}": each[place.method].rank for size, each in at_sizes.items()},
                "failed_tasks": place.failed_tasks,
                "candidates": standing.scores.entrants[place.method].candidates,
                "seconds": place.seconds,
                "origin": standing.scores.entrants[place.method].origin,
                "preview": found.quick,
            }
        )
        for place in standing.places
    ]


def split_rows(found: Contest) -> list[rows.Line]:
    standing = found.standing
    return [
        dict(zip(("dataset", "train_rows", "split"), split, strict=True))
        | {"method": method, "frontier_score": float(score), "failed": bool(failed)}
        for method, scores, failures in zip(standing.methods, standing.by_split, standing.failed, strict=True)
        for split, score, failed in zip(standing.splits, scores, failures, strict=True)
    ]
