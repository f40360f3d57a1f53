"""The text of docs/findings.md, from the benchmark's published tracks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fairbench.inference.statistics import Estimate
from fairbench.measures import CRITERIA
from fairbench.protocol.settings import SCENARIOS
from fairbench.reports import standing as report
from fairbench.reports.cells import marked_rank
from fairbench.reports.markdown import markdown_grid
from fairbench.results.across import compare, loss_on
from fairbench.results.leaderboard import Leaderboard
from fairbench.standings.api import Benchmark
from fairbench.standings.standing import PAIRED, Standing
from fairbench.standings.tasks import Track, tasks
from fairbench.store.records import OURS, POST_PROCESSING, UNCONSTRAINED
from fairbench.wording import describe_scenario, joined, sentence_case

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
    return f"{said} " + (
        f"Not significantly behind it: {named(open_)}."
        if open_
        else "Its lead over every other method is statistically significant."
    )


def without_scenarios(standings: Standings) -> Standings:
    return {track: standing for track, standing in standings.items() if not track.scenario}


def which_method(standings: Standings) -> Iterator[str]:
    yield from (f"- {label(track)} {lead(standing)}" for track, standing in standings.items())


def by_size(standings: Standings) -> Iterator[str]:
    main = standings[Track()]
    lines = [
        [name_of(track), *(", ".join(standing.at(size).ranked[:3]) for size in main.sizes)]
        for track, standing in standings.items()
        if standing.sizes == main.sizes
    ]
    header = [f"{size:,} rows ({len(main.at(size).datasets)} data sets)" for size in main.sizes]
    yield "The first three at each size. Fewer data sets have the larger sizes, so that order is less certain.\n"
    yield markdown_grid(["", *header], lines)


def post_processing(standings: Standings) -> Iterator[str]:
    for track, standing in standings.items():
        if POST_PROCESSING not in standing.methods:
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
        costs = blind.by_dataset[blind.ranked[0]] - aware.by_dataset[aware.ranked[0]]
        yield (
            f"- **{name_of(track).removesuffix(', blind')}.** The best blind method, `{blind.ranked[0]}`, is behind "
            f"the best aware one, `{aware.ranked[0]}`, by {amount(PAIRED.estimate(costs))}. It is furthest behind on "
            f"{blind.datasets[costs.argmax()]}, by {costs.max():.3f}. Using no method at all costs "
            f"{amount(aware.difference(UNCONSTRAINED, aware.ranked[0]))} against the best aware method if the model is "
            f"given the attribute, and {amount(blind.difference(UNCONSTRAINED, blind.ranked[0]))} against the best "
            "blind one if it is not."
        )


def base_model(tables: Sequence[Leaderboard]) -> Iterator[str]:
    families = {tuple(family.tables[0].board.name[1:]): family for family in compare(tables)}
    logistic = {table.data.name: table for table in families["equalized_odds", "logistic"].tables}
    pairs = [(table, logistic[table.data.name]) for table in families["equalized_odds", "boosting"].tables]
    pairs = [(boosted, plain) for boosted, plain in pairs if boosted.winner or plain.winner]

    def loss(side: int, method: str) -> np.ndarray:
        return np.array([loss_on(pair[side], pair[side].find(method)) for pair in pairs])

    model, method = (
        PAIRED.estimate(loss(1, name) - loss(side, POST_PROCESSING))
        for name, side in ((POST_PROCESSING, 0), (UNCONSTRAINED, 1))
    )
    yield (
        f"{'No' if method.low > model.high else 'That is not settled'}. Switching from logistic regression to boosting "
        f"improves `{POST_PROCESSING}` by {amount(model)}. Switching from no method to `{POST_PROCESSING}` improves "
        f"the model by {amount(method)}. These two figures count the gaps in full, so they are on a larger scale than "
        "the others here. They are for aware models under equalized odds, on the leaderboards in "
        f"[runs/published](../runs/published) that have a winner: {joined([pair[0].data.name for pair in pairs])}."
    )


def scenarios(standings: Standings) -> Iterator[str]:
    """Each is set against the same track without it, on the same tasks."""
    for track, spoiled in standings.items():
        if not track.scenario:
            continue
        wanted = tasks(track, sizes=spoiled.sizes)
        clean = Standing(standings[replace(track, scenario=None)].scores.within(wanted))
        rises = {name: PAIRED.estimate(spoiled.by_dataset[name] - clean.by_dataset[name]) for name in spoiled.ranked}
        first, before = spoiled.ranked[0], clean.ranked[0]
        shown = dict.fromkeys(name for name in (first, before, POST_PROCESSING, UNCONSTRAINED) if name in rises)
        yield (
            f"- {label(track)} {describe_scenario(track.scenario)} {lead(spoiled)} With clean rows, `{before}` comes "
            f"first on the same {len(spoiled.datasets)} data sets. Against clean rows, the score rises by "
            + joined([f"{amount(rises[name])} for `{name}`" for name in shown])
            + "."
        )


def missing(standings: Standings) -> Iterator[str]:
    absent = {
        "base models": [name for name in ("boosting", "mlp") if name not in {track.model for track in standings}],
        "scenarios": [
            name for name in SCENARIOS if not any((track.scenario or "").startswith(name) for track in standings)
        ],
        "criteria": [
            name
            for name in ("predictive_parity", "worst_group")
            if name not in {track.criterion for track in standings}
        ],
    }
    if any(absent.values()):
        yield "These have no published track, so the findings say nothing about them:\n"
    yield from (f"- {sentence_case(kind)}: {named(names)}." for kind, names in absent.items() if names)


def ranks(standings: Standings) -> str:
    places = [{place.method: place for place in standing.places} for standing in standings.values()]
    methods = dict.fromkeys(name for standing in standings.values() for name in standing.ranked)
    lines = [
        [name, *(marked_rank(own[name].rank, own[name].standing) if name in own else "" for own in places)]
        for name in methods
    ]
    return markdown_grid(["method", *map(name_of, standings)], lines)


def page(standings: Standings, tables: Sequence[Leaderboard]) -> str:
    main, clean = standings[Track()], without_scenarios(standings)
    answers = {
        "Which method should I use?": which_method(clean),
        "Does that change with the number of rows?": by_size(clean),
        "Does anything beat post-processing?": post_processing(clean),
        "What does withholding the protected attribute cost?": withholding(clean),
        "Does the base model matter more than the method?": base_model(tables),
        "Which methods withstand bad labels and bad groups?": scenarios(standings),
        "What is not published": missing(standings),
    }
    grid = report.grid(Benchmark(main))
    parts = [
        "# Findings",
        "These come from [the benchmark](benchmark.md), on the logistic base model. Figures are differences in the "
        "frontier score, which is error plus weighted gaps; 0.01 equals one point of error. Ranges are 95% "
        "confidence intervals over the data sets, and do not allow for having picked the best method. *Aware* models "
        "may use the protected attribute to decide, and *blind* ones may not. "
        f"The data sets are {joined(main.datasets)}.",
        *(f"## {question}\n\n{text}" for question, lines in answers.items() if (text := "\n".join(lines))),
        f"## {report.title(Track())}",
        "`constant` gives everyone the same answer. It has no gaps, and so can beat a model without any fairness "
        "method. `fairgbm` and `laftr` are absent, as they need the boosting and mlp base models.",
        markdown_grid(grid.header, grid.lines),
        report.legend(Benchmark(main)).replace("~", "\\~"),
        "## Ranks in every track",
        "A method that needs the protected attribute to decide has no blind rank. `python -m fairbench benchmark` "
        "prints each track's whole table.",
        ranks(standings),
    ]
    return "\n\n".join(parts) + "\n"
