"""How often each group gets the favourable decision today. It needs no outcome, and fits nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fairbench.data.card import Card
from fairbench.data.files.table import from_frame
from fairbench.data.loader import read_files
from fairbench.data.meaning.attributes import read_attribute, without_rare
from fairbench.data.meaning.columns import Columns, Reading
from fairbench.data.meaning.groups import intersect, require_comparable
from fairbench.data.meaning.labels import Labels
from fairbench.data.meaning.rows import read_weights
from fairbench.data.spelling import key
from fairbench.inference.statistics import ALPHA, Estimate
from fairbench.leaderboards.groups import four_fifths
from fairbench.support.errors import InputError, listing
from fairbench.support.privacy import FEWEST_PEOPLE, blurred

FEWEST_FOR_REFERENCE = 30  # a tiny group's lucky rate would make every other ratio look low
MOST_COLUMNS = 5


@dataclass(frozen=True)
class GroupAudit:
    attribute: str
    group: str
    rows: int
    rate: Estimate
    ratio: Estimate
    is_reference: bool

    @property
    def four_fifths(self) -> str | None:
        return None if self.is_reference else four_fifths(self.ratio)


@dataclass(frozen=True, repr=False)
class AuditFindings:
    name: str
    favourable: str
    groups: list[GroupAudit]
    notes: list[str]


def examine(card: Card, frame: pd.DataFrame | None) -> AuditFindings:
    """The card's target is the column of decisions. `frame` stands in for its files."""
    table = read_files(card)[0] if frame is None else from_frame(frame)
    columns = Columns(table, card, Reading(meant={key(card.target): [card.positive]}))
    names, decisions = (
        columns.find_all(card.protected, "--protected"),
        columns.labels(columns.find(card.target, "--current")),
    )
    if len(names) > MOST_COLUMNS:
        raise InputError(f"An audit takes at most {MOST_COLUMNS} protected columns, as it crosses them all.")
    if not (is_favoured := decisions.places_in([card.positive]) >= 0).any():
        raise InputError(
            f"--favourable {card.positive!r} never occurs in {card.target!r}, which holds: {decisions.tally()}."
        )
    if stray := [title for title in card.merge if key(title.split(":")[0]) not in map(key, names) or ":" not in title]:
        raise InputError(f"Name the column of a merge, as in --merge '{names[0]}:{stray[0]}=A,B'.")
    rows, notes = decisions.codes >= 0, list(_notes_on(decisions, card.positive))
    weights, persons = np.ones(rows.sum()), None
    if card.person:
        codes = columns.labels(columns.find(card.person, "--person")).codes[rows]
        persons = pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]
    if card.weights:
        weights = blurred(read_weights(columns, columns.find(card.weights, "--weights"), rows), persons)
        notes.append(f"Rates are weighted by {card.weights}.")
    parts, found = {name: read_attribute(columns, card, name, rows) for name in names}, []
    for name, part in parts.items():
        require_comparable(part, [name])
    for crossed in (each for size in range(1, len(names) + 1) for each in combinations(names, size)):
        every, title = intersect([parts[name] for name in crossed], []), " & ".join(crossed)
        groups = without_rare(every, persons, FEWEST_PEOPLE)
        found += _rates(title, groups, is_favoured[rows], weights, persons)
        if unknown := int((groups.codes < 0).sum()):
            notes.append(
                f"{title}: left out {unknown:,} rows where it is blank, or held by under {FEWEST_PEOPLE} people."
            )
    notes += columns.notes_on_labelled_numbers(name for name in names if name in columns.find_keys(card.cut, "--cut"))
    return AuditFindings(card.name, card.positive, found, notes)


def _notes_on(decisions: Labels, favourable: str) -> Iterator[str]:
    if blank := int((decisions.codes < 0).sum()):
        yield f"Left out {blank:,} rows without a decision."
    if len(others := [name for name in decisions.names if key(name) != decisions.key_of(favourable)]) > 1:
        yield f"These all count as unfavourable: {listing(others, most=10)}."


def _rates(
    attribute: str, groups: Labels, is_favoured: np.ndarray, weights: np.ndarray, persons: np.ndarray | None
) -> list[GroupAudit]:
    known = groups.codes >= 0
    if not known.any():
        return []
    codes, weights, k = groups.codes[known], weights[known], len(groups.names)
    totals = np.bincount(codes, weights)
    shares = np.bincount(codes, weights * is_favoured[known]) / totals
    units, places = np.unique(
        (np.arange(len(codes)) if persons is None else persons[known]) * k + codes, return_inverse=True
    )
    sizes = totals**2 / np.bincount(units % k, np.bincount(places, weights) ** 2)  # Kish's, with a person as one unit
    rates = [wilson(share, size) for share, size in zip(shares, sizes, strict=True)]
    large = sizes >= min(FEWEST_FOR_REFERENCE, sizes.max())
    reference = int(np.argmax(np.where(large, shares, -1)))
    ratios = [
        Estimate(1, 0, 1, 1) if place == reference else ratio_of(rate, rates[reference])
        for place, rate in enumerate(rates)
    ]
    rows = np.bincount(codes).tolist()
    return [
        GroupAudit(attribute, groups.names[place], rows[place], rates[place], ratios[place], place == reference)
        for place in np.argsort(-shares, kind="stable").tolist()
    ]


def wilson(share: float, size: float) -> Estimate:
    z = ndtri(1 - ALPHA / 2)
    centre, reach = share + z**2 / (2 * size), z * np.sqrt(share * (1 - share) / size + (z / (2 * size)) ** 2)
    low, high = ((centre + side * reach) / (1 + z**2 / size) for side in (-1, 1))
    return Estimate(float(share), low=float(low), high=float(high)).within(0, 1)


def ratio_of(own: Estimate, other: Estimate) -> Estimate:
    """The interval that recovers each rate's variance from its own interval (MOVER-R)."""
    if not other.mean:
        return Estimate()
    product = own.mean * other.mean
    near, far = own.low * (2 * own.mean - own.low), other.high * (2 * other.mean - other.high)
    low = near / (product + np.sqrt(max(product**2 - near * far, 0))) if product else 0.0
    near, far = own.high * (2 * own.mean - own.high), other.low * (2 * other.mean - other.low)
    high = (product + np.sqrt(max(product**2 - near * far, 0))) / far
    return Estimate(own.mean / other.mean, low=float(low), high=float(high))
