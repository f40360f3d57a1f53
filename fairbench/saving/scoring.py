"""Reading new rows as the training rows were read, and deciding on them."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairbench.data.card import Layout
from fairbench.data.dataset import Features
from fairbench.data.files.table import Table
from fairbench.data.meaning.columns import Columns
from fairbench.data.meaning.groups import read_groups
from fairbench.data.spelling import key
from fairbench.protocol.fitting import Fitted
from fairbench.protocol.workspace import Rows
from fairbench.saving.description import Description
from fairbench.support.errors import InputError, listing

TRIES = 100  # for the chance of an estimator that decides at random without giving it
Remark = tuple[np.ndarray, str]  # a mask of rows, and what to say on each


@dataclass(frozen=True)
class Draws:
    """Where a randomised model's draws come from. With neither, they are fresh."""

    seed: int | None = None
    id: str | None = None

    def __post_init__(self) -> None:
        if self.seed is not None and self.seed < 0:
            raise InputError(f"--seed must not be negative, but is {self.seed}.")


def score_table(
    about: Description, fitted: Fitted, table: Table, layout: Layout, draws: Draws
) -> tuple[pd.DataFrame, list[str]]:
    """The decisions, and notes on the whole file."""
    markers = {name: [*getattr(about.layout, name), *getattr(layout, name)] for name in ("missing", "not_missing")}
    columns = Columns(table, layout.model_copy(update=markers), about.reading)
    columns.find_all(about.inputs, "the model needs it")
    unused = [name for name in about.features.names if name not in about.inputs]
    numbers, codes = about.features.read(columns, np.ones(columns.n_rows, dtype=bool), skip=unused)
    groups, notes = _groups(about, columns)
    features = Features(numbers, codes, groups, np.zeros(numbers.shape[1], dtype=bool))
    remarks = [(rows, text) for rows, text in _remarks(about, features) if rows.any()]
    notes += _summaries(about, columns, features)

    rows = Rows(about.encoder.transform(features), groups)
    chances = _sampled(fitted, rows) if about.draws_unannounced else fitted.decide(rows)
    randomised = fitted.gives_chances or about.draws_unannounced
    uniform, warnings = _uniform(about, columns, features, draws, randomised)
    decisions = pd.DataFrame({"decision": np.take(about.labels, uniform < chances)})
    if randomised:
        decisions["decision_probability"] = chances
    if (probabilities := fitted.probability_if_any(rows)) is not None:
        decisions["score"] = probabilities
    elif hasattr(fitted.estimator, "decision_function") and not hasattr(fitted.estimator, "predict_proba"):
        with suppress(TypeError):  # it need not take the group, although predict does
            decisions["score"] = fitted.scores(rows)
    decisions["input_notes"] = _joined(remarks, columns.n_rows)
    return decisions, notes + warnings


def _sampled(fitted: Fitted, rows: Rows) -> np.ndarray:
    parts = np.array_split(np.arange(len(rows.groups)), 1 + len(rows.groups) // 500)
    repeated = (np.repeat(part, TRIES) for part in parts)
    return np.concatenate(
        [fitted.decide(Rows(rows.X[each], rows.groups[each])).reshape(-1, TRIES).mean(axis=1) for each in repeated]
    )


def _groups(about: Description, columns: Columns) -> tuple[np.ndarray, list[str]]:
    if not about.reads_group:
        return np.zeros(columns.n_rows, dtype=int), []
    found = read_groups(columns, about.protected, about.cut, about.merge, about.groups)
    groups = found.places_in(about.groups)
    if (groups >= 0).all():
        return groups, []
    problem = (
        f"{(groups < 0).sum():,} rows have a group that is blank or was not seen in training, the first being "
        f"row {groups.argmin() + 1} ({' and '.join(about.protected)}: {found.take(groups < 0).tally() or 'blank'})."
    )
    if about.needs_group:
        raise InputError(f"{problem} {about.method} needs the group to decide, and knows {listing(about.groups)}.")
    return groups, [f"{problem} They are scored as members of no group."]


def _remarks(about: Description, rows: Features) -> Iterator[Remark]:
    encoder = about.encoder
    for place, centre, scale in zip(encoder.columns, encoder.centres, encoder.scales, strict=True):
        name, values = about.features.numeric[place], rows.numbers[:, place]
        yield np.isnan(values), f"{name} filled in"
        if centre:  # raw encodings keep no centre
            yield np.abs(values - centre) > 25 * scale, f"{name} far from the training values"
    for name, levels, codes in zip(about.features.categories, encoder.levels, rows.codes.T, strict=False):
        if levels:
            yield codes == 0, f"{name} missing"
            yield codes < 0, f"{name} rare or not seen in training"
    yield rows.groups < 0, f"{' and '.join(about.protected)} blank or not seen in training"


def _joined(remarks: Sequence[Remark], size: int) -> np.ndarray:
    """Each distinct combination is spelt out once."""
    kinds, texts = np.zeros(size, dtype=np.int64), [""]
    for rows, text in remarks:
        kinds, distinct = pd.factorize(2 * kinds + rows)
        texts = ["; ".join(filter(None, [texts[each // 2], text * int(each % 2)])) for each in distinct]
    return np.array(texts, dtype=object)[kinds]


def _summaries(about: Description, columns: Columns, rows: Features) -> Iterator[str]:
    used = np.isin(about.features.names, about.inputs)
    numbers_used, codes_used = np.split(used, [len(about.features.numeric)])
    yield from about.features.missing_notes(
        np.where(numbers_used, rows.numbers, 0), np.where(codes_used, rows.codes, 1)
    )
    for name, codes in zip(about.features.categories, rows.codes.T, strict=True):
        if (codes < 0).any():
            unseen = columns.labels(name).take(codes < 0).tally()
            yield f"{name} has values that were rare or not seen in training, and count alike: {unseen}."
    # Numbers in another unit, such as percent for shares, would be scored without complaint.
    encoder = about.encoder
    for place, centre, scale in zip(encoder.columns, encoder.centres, encoder.scales, strict=True):
        sizes, trained = np.abs(rows.numbers[np.abs(rows.numbers[:, place]) > 0, place]), np.hypot(centre, scale)
        if centre and len(sizes) and (sizes.min() > 10 * trained or sizes.max() < trained / 25 < abs(centre) / 12):
            name = about.features.numeric[place]
            yield (
                f"{name} is typically {np.median(sizes):.3g} here, but averaged {centre:.3g} in training. Check "
                "its unit."
            )


def _uniform(
    about: Description, columns: Columns, rows: Features, draws: Draws, randomised: bool
) -> tuple[np.ndarray, list[str]]:
    """A number from 0 to 1 for each row. None depends on the row's position, or on the other rows."""
    identifier = draws.id and columns.find(draws.id, "--id")
    if not randomised or (draws.seed is None and not identifier):
        return np.random.default_rng().random(columns.n_rows), []
    if identifier:
        if (blank := columns.labels(identifier).codes < 0).any():
            raise InputError(
                f"--id names {identifier!r}, which is blank in {blank.sum():,} rows, the first being row "
                f"{blank.argmax() + 1}."
            )
        parts: list[Any] = [_hashed(columns, identifier, "")]
    else:
        numbers = np.nan_to_num(rows.numbers[:, about.encoder.columns], nan=np.inf).astype("<f4") + np.float32(0)
        parts = [*numbers.view("<u4").T, *rows.codes.T, rows.groups]
        if about.coarse:
            others = [
                name for name in columns.names if columns.names.count(name) == 1 and columns.holds_plain_cells(name)
            ]
            parts.append(np.sum([_hashed(columns, name, key(name)) for name in others], axis=0, dtype=np.uint64))
    state = np.full(columns.n_rows, (draws.seed or 0) % 2**64, dtype=np.uint64)
    for each in parts:
        state = _mixed(_mixed(state) ^ each.astype(np.uint64))
    twins = 0 if identifier else columns.n_rows - len(pd.unique(state))
    note = f"{twins:,} rows are the same as another, and share its draw. If they are different people, pass --id."
    return (state >> np.uint64(11)) / 2.0**53, ([note] if twins > columns.n_rows / 100 else [])


def _hashed(columns: Columns, name: str, salt: str) -> np.ndarray:
    labels = columns.labels(name)
    digests = b"".join(
        hashlib.blake2b(f"{salt}={each}".encode(errors="replace"), digest_size=8).digest() for each in labels.keys
    )
    return np.frombuffer(digests + bytes(8), dtype="<u8")[labels.codes]


def _mixed(state: np.ndarray) -> np.ndarray:
    """SplitMix64, written out because a library's hash may change between versions, and every draw with it."""
    state = state + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ state >> np.uint64(shift)) * np.uint64(factor)
    return state ^ state >> np.uint64(31)
