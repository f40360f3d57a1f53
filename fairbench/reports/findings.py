"""What a leaderboard shows and what it does not, in words."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from fairbench.errors import listing
from fairbench.method import CRITERIA
from fairbench.reports.wording import CRITERION_NAMES, RATE_NAMES, number, p_value
from fairbench.results import statistics
from fairbench.results.across import Comparison
from fairbench.results.leaderboard import Leaderboard, Row
from fairbench.results.records import CONSTANT, CURRENT_MODEL, POST_PROCESSING, UNCONSTRAINED
from fairbench.results.statistics import ALPHA

RATES_IN_WORDS = {"fpr": "false-positive", "fnr": "false-negative", "parity": "selection"}
RARE = 0.1
MEASURABLE_ROWS = 30
MORE_REPEATS = (10, 20, 50)


def title(table: Leaderboard) -> str:
    return f"{table.data.name}: {CRITERION_NAMES[table.board.criterion]}, {table.board.model} base model"


def score_name(table: Leaderboard) -> str:
    return table.protocol.score.replace("_", " ")


def gap_sum(table: Leaderboard) -> str:
    return " + ".join(f"{RATE_NAMES[rate]} gap" for rate in CRITERIA[table.board.criterion])


def rules(table: Leaderboard) -> Iterator[str]:
    protocol = table.protocol
    error = "error" if protocol.score == "accuracy" else "balanced error"
    if table.max_gap is None:
        rule = f"Ranked by mean test objective ({error} + {gap_sum(table)}); lower is better."
        choice = f"Strengths are chosen on {protocol.select_on} rows."
    else:
        rule = (
            f"Ranked by mean test {score_name(table)}, within a budget of {table.max_gap:g} for each gap "
            "of the criterion."
        )
        choice = f"The budget is checked on {protocol.select_on} rows, so test gaps can exceed it."
    encoded = protocol.encoding == "standard" or set(table.data.protected) <= set(table.data.numeric)
    visible = encoded and not protocol.blind
    sees = "Every method has the group as a feature." if visible else "The group is hidden from the features."
    splits = (
        f"{protocol.repeats} split{'s' * (protocol.repeats > 1)} of {1 - protocol.test_size:.0%} to "
        f"{protocol.test_size:.0%}"
    )
    yield f"{rule} {choice} {splits}, seed {protocol.seed}. {sees}"
    yield from _thin_groups(table)


def _thin_groups(table: Leaderboard) -> Iterator[str]:
    thin = []
    for group in table.data.groups:
        counted = {"fpr": group.rows - group.positives, "fnr": group.positives, "parity": group.rows}
        for rate in CRITERIA[table.board.criterion]:
            if (rows := counted[rate] * table.protocol.test_size) < MEASURABLE_ROWS:
                thin.append(f"{group.name} ({RATE_NAMES[rate]} rests on about {rows:.0f} test rows)")
    if thin:
        yield f"Too small for their rates to be measured well: {listing(thin)}."


def verdict(table: Leaderboard) -> str:
    """The main finding."""
    if table.winner:
        return " ".join([_lead(table, table.winner), *_closeness(table, table.winner)])
    rivals = [row for row in table.rows if row.ok and row.name != CONSTANT]
    constant = table.find(CONSTANT)
    if not rivals or not constant:
        return "No winner: there is no finished method to set beside the constant reference."
    if not table.ranked:
        reasons = sorted({str(row.unranked_because) for row in rivals})
        cause = f" {_cause(table, constant)}" if reasons == ["nearly constant"] else ""
        return f"No winner: no method can be ranked ({' or '.join(reasons)}).{cause}"
    leader = table.ranked[0]
    figure, name = table.ranked_figure, table.ranked_figure.replace("_", " ")
    figures = f"{name} {number(leader.figures[figure].mean)} against {number(constant.figures[figure].mean)}"
    always = f'always answering "{table.data.labels[table.data.base_rate > 0.5]}"'
    if leader.losses.mean() >= constant.losses.mean():
        which = "method" if len(table.ranked) == len(rivals) else "ranked method"
        return f"No winner: no {which} beats {always} (the best is {leader.name}, {figures}). {_cause(table, constant)}"
    if table.protocol.repeats == 1:
        return f"No winner: {leader.name} is ahead of {always} ({figures}), but one repeat cannot show that this holds."
    return (
        f"No winner: {leader.name} comes first, but cannot be told from {always} ({figures}). {_cause(table, constant)}"
    )


def _lead(table: Leaderboard, leader: Row) -> str:
    rates = CRITERIA[table.board.criterion]

    def score(row: Row) -> str:
        return f"{row.figures[table.protocol.score].mean:.1%}"

    def points(row: Row) -> str:
        return " and ".join(f"{100 * row.figures[f'{rate}_gap'].mean:.1f}" for rate in rates) + " points"

    text = (
        f"{leader.name} leads: its {score_name(table)} is {score(leader)}, and the groups' "
        f"{' and '.join(RATES_IN_WORDS[rate] for rate in rates)} rates differ by {points(leader)}."
    )
    baseline = table.find(CURRENT_MODEL) or table.find(UNCONSTRAINED)
    if baseline and baseline is not leader:
        text += (
            f" The {baseline.name.removesuffix(' model')} model has {score(baseline)}, and they differ by "
            f"{points(baseline)}."
        )
    return text


def _closeness(table: Leaderboard, leader: Row) -> Iterator[str]:
    close = [row.name for row in table.ranked if row.close_to_leader]
    if close:
        yield f"At {table.protocol.repeats} repeats, these cannot be told from the leader: {listing(close)}."
    elif len(table.ranked) > 1:
        yield "Every other ranked method is shown to be behind the leader."


def _cause(table: Leaderboard, constant: Row) -> str:
    rarer = min(table.data.base_rate, 1 - table.data.base_rate)
    if rarer < RARE and table.protocol.score == "accuracy":
        return (
            f"The likely cause is a rare outcome: one answer is already right {1 - rarer:.1%} of the time. "
            "Try a new run with --score balanced_accuracy."
        )
    score = table.protocol.score
    gain = max(row.figures[score].mean for row in table.ranked or table.rows if row.ok) - constant.figures[score].mean
    noise = sum(table.noise_floors.values())
    noisy = table.max_gap is None and noise > gain / 3 > 0
    floor = f"sampling noise alone gives an exactly fair classifier gaps of {number(noise)}"
    if table.ranked and table.ranked[0].losses.mean() < constant.losses.mean():
        advice = " Try --repeats 10." if table.protocol.repeats < 10 else ""
        return (
            f"The likely cause is too few rows or repeats for a difference of this size{f': {floor}' * noisy}.{advice}"
        )
    if noisy:
        return (
            f"The likely cause is too few rows: {floor}, to set against a gain of at most {number(gain)} in "
            f"{score_name(table)}."
        )
    if table.max_gap is None and table.ranked and gain > 0:
        return (
            f"What the ranked methods gain in {score_name(table)}, at most {number(gain)}, does not pay for their gaps."
        )
    within = "" if table.max_gap is None else " within this budget"
    return f"The likely cause is too few rows, or features that say too little about the label{within}."


def remarks(table: Leaderboard) -> Iterator[str]:
    """Further findings about the whole board."""
    marks = [row.close_to_leader for row in table.ranked[1:]]
    if marks != sorted(marks, reverse=True):
        yield "A method far behind keeps its ~ if its distance from the leader varies widely between splits."
    yield from _more_repeats(table)
    if floors := table.noise_floors:
        gaps = ", ".join(f"{RATE_NAMES[rate]} gap {number(floor)}" for rate, floor in floors.items())
        expected = (
            " Expected counts let a randomised method show less." if any(row.randomised for row in table.rows) else ""
        )
        yield f"Noise floor: on test sets of this size an exactly fair classifier would show {gaps}.{expected}"
    if any(row.versus_hardt for row in table.rows):
        words = {"better": "Better", "not distinguished": "Cannot be told from it", "worse": "Worse"}
        answers = (
            f"{word}: {listing(row.name for row in table.rows if row.versus_hardt == answer) or 'none'}."
            for answer, word in words.items()
        )
        yield f"Against post-processing ({POST_PROCESSING}) on the same base model. {' '.join(answers)}"
    if table.data.favourable is None:
        yield "Name the favourable outcome with --favourable to see disparate impact and levelling down."


def _more_repeats(table: Leaderboard) -> Iterator[str]:
    ranked, repeats = table.ranked, table.protocol.repeats
    if repeats == 1:
        yield "One repeat gives no intervals and no tests. Use --repeats 10."
    if repeats == 1 or not any(row.close_to_leader for row in ranked):
        return
    losses = np.array([row.losses for row in ranked])
    for more in (count for count in MORE_REPEATS if count > repeats):
        projected = statistics.against_leader(losses, table.protocol.test_size, more)
        if told := [row.name for row, p in zip(ranked, projected, strict=True) if row.close_to_leader and p < ALPHA]:
            yield (
                f"More repeats would help: if these differences hold, --repeats {more} tells "
                f"{listing(told)} from the leader."
            )
            return
    yield "More repeats are unlikely to separate the leader from those marked; that would take more rows."


def row_notes(table: Leaderboard, row: Row) -> Iterator[str]:
    repeats = table.protocol.repeats
    if not row.ok:
        yield f"{row.series.status}: {row.series.problem}"
        return
    if row.name == CONSTANT:
        return
    if row.constant_repeats:
        yield f"nearly constant in {row.constant_repeats} of {repeats} repeats"
    if row.repeats_within_budget < repeats:
        yield (
            f"budget not met in {repeats - row.repeats_within_budget} of {repeats} repeats, where the closest is shown"
        )
    if row.facts.aim and row.facts.aim != table.board.criterion:
        yield f"aims at {CRITERION_NAMES[row.facts.aim]}"
    if row.facts.base_model and row.facts.base_model != table.board.model:
        yield f"uses its own {row.facts.base_model} model"
    if not row.facts.trained_for_score:
        yield f"not trained for {score_name(table)}"
    if row.levelled_down:
        yield f"levels down ({', '.join(RATE_NAMES[rate] for rate in row.levelled_down)})"
    if row.dropped:
        yield f"{len(row.dropped)} failed candidate{'s' * (len(row.dropped) > 1)} left out (first: {row.dropped[0]})"
    if row.name == CURRENT_MODEL:
        yield "flattered if it was trained on these rows"


def grouped_notes(table: Leaderboard) -> Iterator[str]:
    """Each note once, after the methods that it applies to."""
    methods: dict[str, list[str]] = {}
    for row in table.rows:
        for note in row_notes(table, row):
            methods.setdefault(note, []).append(row.name)
    yield from (f"{listing(names)}: {note.rstrip('.')}." for note, names in methods.items())
    if any(row.levelled_down for row in table.rows):
        yield (
            "Levelling down: the gap narrowed, but the worst-off group got no more favourable decisions "
            f"than under {UNCONSTRAINED}."
        )


def overall(tables: Sequence[Leaderboard]) -> str:
    """The main finding over several leaderboards."""
    won = [(table, table.winner.name) for table in tables if table.winner]
    text = f"On {len(won)} of {len(tables)} leaderboards, a method is shown to beat giving everyone the same answer."
    if won:
        leads = Counter(sorted(name for _, name in won)).most_common()
        clear = sum(not any(row.close_to_leader for row in table.rows) for table, _ in won)
        text += f" The leaders there are {listing(f'{name} ({count})' for name, count in leads)}"
        text += (
            f", and {clear} of those leads are clear of every rival."
            if clear
            else ", but no lead is clear of every rival."
        )
    if any(row.versus_hardt for table in tables for row in table.rows):
        better = sorted({row.name for table in tables for row in table.rows if row.versus_hardt == "better"})
        text += (
            f" Shown to beat post-processing ({POST_PROCESSING}) on at least one: {listing(better)}."
            if better
            else f" No method is shown to beat post-processing ({POST_PROCESSING}) of the same base model."
        )
    return text


def across_title(comparison: Comparison) -> str:
    return (
        f"Across {len(comparison.datasets)} data sets: {CRITERION_NAMES[comparison.criterion]}, "
        f"{comparison.model} base model"
    )


def across_verdict(comparison: Comparison) -> str:
    means = comparison.mean_ranks
    best = comparison.methods[: np.isclose(means, means[0]).sum()]
    text = f"{' and '.join(best)} {'share' if best[1:] else 'has'} the best mean rank, {means[0]:.1f} of {len(means)}. "
    if comparison.friedman_p >= ALPHA:
        text += f"The Friedman test does not show that the methods' ranks differ ({p_value(comparison.friedman_p)})."
    else:
        behind = [
            name
            for name, mean in zip(comparison.methods, means, strict=True)
            if mean - means[0] > comparison.critical_difference
        ]
        text += (
            f"The methods' ranks differ (Friedman test, {p_value(comparison.friedman_p)}). Behind by more than "
            f"the critical difference of {comparison.critical_difference:.1f}: {listing(behind) or 'none'}."
        )
    return text + (
        f" Not run or not finished everywhere: {listing(comparison.left_out)}." if comparison.left_out else ""
    )
