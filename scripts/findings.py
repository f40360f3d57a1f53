"""The text of docs/findings.md, from the benchmark's published tracks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fairbench.inference.statistics import Estimate
from fairbench.measures import CRITERIA
from fairbench.reports import standing as report
from fairbench.reports.grids import marked_rank
from fairbench.reports.markdown import markdown_grid
from fairbench.reports.wording import describe_scenario, joined, sentence_case
from fairbench.standings.joining import Contest
from fairbench.standings.standing import PAIRED, Standing
from fairbench.standings.tasks import Track, tasks
from fairbench.store.records import OURS, POST_PROCESSING, UNCONSTRAINED

SETTLED_ON = ("acs-coverage", "acs-income", "adult")
Standings = Mapping[Track, Standing]


def amount(figure: Estimate) -> str:
    return f"{figure.mean:z.3f} ({figure.low:z.3f} to {figure.high:z.3f})".replace("-", "−")


def named(methods: Sequence[str]) -> str:
    return joined([f"`{name}`" for name in methods])


def name_of(track: Track) -> str:
    model = [] if track.model == Track.model else [track.model]
    parts = [
        sentence_case(CRITERIA[track.criterion].label),
        *model,
        "blind" if track.blind else "aware",
        track.scenario,
    ]
    return ", ".join(filter(None, parts))


def label(track: Track) -> str:
    return f"**{name_of(track)}.**"


def lead(standing: Standing) -> str:
    first, second = standing.ranked[:2]
    said = f"`{first}` comes first, ahead of `{second}` by {amount(standing.difference(second, first))}."
    open_ = [place.method for place in standing.places if place.standing in ("close", "undecided")]
    if not open_:
        return f"{said} Its lead over every other method is statistically significant."
    if UNCONSTRAINED in open_:
        return (
            f"`{first}` comes first, but is not shown to beat using no method. Its gain, "
            f"{amount(standing.difference(UNCONSTRAINED, first))}, is not significant among so many methods."
        )
    return f"{said} Not significantly behind it: {named(open_)}."


def on_logistic(standings: Standings) -> Standings:
    return {track: each for track, each in standings.items() if track.model == Track.model and not track.scenario}


def on_other_models(standings: Standings) -> Standings:
    return {track: each for track, each in standings.items() if track.model != Track.model}


def under_scenarios(standings: Standings) -> Standings:
    return {track: each for track, each in standings.items() if track.scenario}


def on_tasks_of(other: Standing, standing: Standing) -> Standing:
    return Standing(standing.scores.within(tasks(other.scores.track, sizes=other.sizes)))


def best(standing: Standing) -> np.ndarray:
    return standing.by_dataset[standing.ranked[0]]


def which_method(standings: Standings) -> Iterator[str]:
    yield from (f"- {label(track)} {lead(standing)}" for track, standing in standings.items())


def by_size(standings: Standings) -> Iterator[str]:
    main = standings[Track()]
    lines = [
        [name_of(track), *(", ".join(standing.at(size).ranked[:3]) for size in main.sizes)]
        for track, standing in standings.items()
        if standing.datasets == main.datasets
    ]
    header = [f"{size:,} rows ({len(main.at(size).datasets)} data sets)" for size in main.sizes]
    yield "The first three at each size. Fewer data sets have the larger sizes, so that order is less certain.\n"
    yield markdown_grid(["", *header], lines)


def post_processing(standings: Standings) -> Iterator[str]:
    for track, standing in standings.items():
        entrant = standing.scores.entrants.get(POST_PROCESSING)
        if not entrant or entrant.aim != CRITERIA[track.criterion]:
            continue
        others = [place for place, name in enumerate(standing.datasets) if name not in SETTLED_ON]
        gain = standing.by_dataset[POST_PROCESSING] - standing.by_dataset[OURS]
        rival = next(name for name in standing.ranked if name not in (OURS, POST_PROCESSING))
        yield (
            f"- {label(track)} `{OURS}` gains {amount(PAIRED.estimate(gain))} over `{POST_PROCESSING}`, and "
            f"{amount(PAIRED.estimate(gain[others]))} on the {len(others)} data sets that it was not developed on. "
            f"The best other rival is `{rival}`, which gains {amount(standing.difference(POST_PROCESSING, rival))}."
        )
    yield (
        f"\n[`{OURS}`](hedged.md) is itself a post-processor. It is this project's own method, and has not been peer "
        f"reviewed. It was developed on {joined(SETTLED_ON)}."
    )


def withholding(standings: Standings) -> Iterator[str]:
    for track, blind in standings.items():
        if not track.blind or not (aware := standings.get(replace(track, blind=False))):
            continue
        costs = best(blind) - best(aware)
        yield (
            f"- **{name_of(track).removesuffix(', blind')}.** The best blind method, `{blind.ranked[0]}`, is behind "
            f"the best aware one, `{aware.ranked[0]}`, by {amount(PAIRED.estimate(costs))}. It is furthest behind on "
            f"{blind.datasets[costs.argmax()]}, by {costs.max():.3f}. Using no method at all costs "
            f"{amount(aware.difference(UNCONSTRAINED, aware.ranked[0]))} against the best aware method if the model is "
            f"given the attribute, and {amount(blind.difference(UNCONSTRAINED, blind.ranked[0]))} against the best "
            "blind one if it is not."
        )


def base_model(standings: Standings) -> Iterator[str]:
    """Each base model's best method is set against the logistic model's, on the same tasks."""
    switches, gains, lines = [], [], []
    for track, standing in on_other_models(standings).items():
        logistic = on_tasks_of(standing, standings[replace(track, model=Track.model)])
        switches.append(PAIRED.estimate(best(logistic) - best(standing)))
        gains.append(logistic.difference(UNCONSTRAINED, logistic.ranked[0]))
        middling = logistic.ranked[len(logistic.ranked) // 2]
        lines.append(
            [
                f"{track.model}, {'blind' if track.blind else 'aware'}",
                f"{amount(switches[-1])}, with {standing.ranked[0]}",
                f"{amount(gains[-1])}, with {logistic.ranked[0]}",
                f"{amount(logistic.difference(middling, logistic.ranked[0]))}, over {middling}",
            ]
        )
    is_settled = all(gain.low > max(switch.high, -switch.low) for switch, gain in zip(switches, gains, strict=True))
    yield "No. A good method gains more than any change of base model.\n" if is_settled else "That is not settled.\n"
    yield (
        "The table gives three gains under equalized odds. The first is that of the best method on another base model "
        "over the best on logistic regression, so it is negative where logistic regression is better. The other two "
        "stay on logistic regression: the best method's gain over no method, and over the method of middle rank.\n"
    )
    yield markdown_grid(["", "the other base model", "best method over none", "best method over a middling one"], lines)


def scenarios(standings: Standings) -> Iterator[str]:
    """Each is set against the same track without it, on the same tasks."""
    for track, spoiled in under_scenarios(standings).items():
        clean = on_tasks_of(spoiled, standings[replace(track, scenario=None)])
        rises = {name: PAIRED.estimate(spoiled.by_dataset[name] - clean.by_dataset[name]) for name in spoiled.ranked}
        first, before = spoiled.ranked[0], clean.ranked[0]
        shown = dict.fromkeys(name for name in (first, before, POST_PROCESSING, UNCONSTRAINED) if name in rises)
        yield (
            f"- {label(track)} {describe_scenario(track.scenario)} {lead(spoiled)} With clean rows, `{before}` comes "
            f"first on the same {len(spoiled.datasets)} data sets. Against clean rows, the score rises by "
            + joined([f"{amount(rises[name])} for `{name}`" for name in shown])
            + "."
        )


def ranks(standings: Standings) -> str:
    places = [{place.method: place for place in standing.places} for standing in standings.values()]
    methods = dict.fromkeys(name for standing in standings.values() for name in standing.ranked)
    lines = [
        [name, *(marked_rank(own[name].rank, own[name].standing) if name in own else "" for own in places)]
        for name in methods
    ]
    return markdown_grid(["method", *map(name_of, standings)], lines)


def page(standings: Standings) -> str:
    main, logistic, others = standings[Track()], on_logistic(standings), on_other_models(standings)
    clean, narrower = {**logistic, **others}, next(iter(others.values()))
    answers = {
        "Which method should I use?": which_method(clean),
        "Does that change with the number of rows?": by_size(clean),
        "Does anything beat post-processing?": post_processing(clean),
        "What does withholding the protected attribute cost?": withholding(clean),
        "Does the base model matter more than the method?": base_model(standings),
        "Which methods withstand bad labels and bad groups?": scenarios(standings),
    }
    grid = report.grid(Contest(main))
    parts = [
        "# Findings",
        "These come from [the benchmark](benchmark.md). Figures are differences in the "
        "frontier score, which is error plus weighted gaps; 0.01 equals one point of error. Ranges are 95% "
        "confidence intervals over the data sets. *Significant* also allows for the leader having been picked among "
        "many, so it asks for more than a range without 0. *Aware* models may use the protected attribute to decide, "
        "and *blind* ones may not. "
        "The base model is logistic regression, unless another is named.",
        f"The data sets are {joined(main.datasets)}. The other base models have {narrower.sizes[0]:,} training rows, "
        f"which leaves {joined(narrower.datasets)}. The worst group's error is compared on those without a rare "
        f"outcome: {joined(standings[Track('worst_group')].datasets)}.",
        *("\n".join([f"## {question}\n", *lines]) for question, lines in answers.items()),
        f"## {report.title(Track())}",
        "`constant` gives everyone the same answer. It has no gaps, and so can beat a model without any fairness "
        "method. `fairgbm` and `laftr` are in the boosting and mlp tracks only.",
        markdown_grid(grid.header, grid.lines),
        report.legend(Contest(main)).replace("~", "\\~"),
        "## Ranks in every track",
        "A method that needs the protected attribute to decide has no blind rank. `python -m fairbench benchmark` "
        "prints each track's whole table.",
        *map(ranks, (logistic, others, under_scenarios(standings))),
    ]
    return "\n\n".join(parts) + "\n"
