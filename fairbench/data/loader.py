"""The one loader: a card, and perhaps a DataFrame, become a Dataset."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pooch

from fairbench.data.card import Card
from fairbench.data.columns import Columns
from fairbench.data.dataset import Dataset, DataSummary, Features, GroupSummary
from fairbench.data.download import locate
from fairbench.data.features import Schema, choose_features, giveaways
from fairbench.data.groups import read_groups, refuse_continuous, require_comparable, require_groups
from fairbench.data.tables import Table, from_frame, read_table
from fairbench.data.values import Labels, key
from fairbench.errors import InputError, listing
from fairbench_datasets import toy

SAMPLE_SEED = 0


@dataclass(frozen=True)
class Loaded:
    card: Card
    dataset: Dataset
    schema: Schema
    summary: DataSummary


class _Rows:
    """The rows still in use, with a note of each loss."""

    def __init__(self, count: int) -> None:
        self.kept = np.ones(count, dtype=bool)
        self.notes: list[str] = []

    def drop(self, rows: np.ndarray, reason: str) -> None:
        if lost := int((self.kept & rows).sum()):
            self.notes.append(f"Dropped {lost:,} row{'s' * (lost > 1)} {reason}.")
        self.kept &= ~rows
        if not self.kept.any():
            raise InputError(f"No row is left. {' '.join(self.notes)}")

    def sample(self, size: int) -> None:
        kept = np.flatnonzero(self.kept)
        if len(kept) > size:
            self.kept[np.random.RandomState(SAMPLE_SEED).permutation(kept)[size:]] = False
            self.notes.append(f"A sample of {size:,} from {len(kept):,} rows, drawn with seed {SAMPLE_SEED}.")


def load(card: Card, frame: pd.DataFrame | None = None) -> Loaded:
    table, checksums = _read(card) if frame is None else (from_frame(frame), {})
    columns = Columns(table, card, card.recode)
    columns.find_keys(card.recode, "recode")
    target = columns.find(card.target, "--target")
    protected = columns.find_all(card.protected, "--protected")
    if target in protected:
        raise InputError(f"{target!r} cannot be both the target and a protected column.")

    all_groups = _groups(columns, card, protected)
    rows = _select_rows(columns, card, target, all_groups)
    labels, groups = columns.labels(target).take(rows.kept), all_groups.take(rows.kept)
    y = _binary(labels, target, card.positive, "--positive")
    if y.all():
        raise InputError(f"Column {target!r} must hold two values but has only {labels.tally()}.")
    require_comparable(groups, protected)
    names = (labels.names[labels.codes[y.argmin()]], labels.names[labels.codes[y.argmax()]])

    schema, left_out = choose_features(columns, card, rows.kept)
    numbers, codes = (matrix[rows.kept] for matrix in schema.read(columns))
    defines_group = np.array([name in protected for name in schema.numeric], dtype=bool)
    current = _current_decisions(columns, card, rows.kept, names)
    dataset = Dataset(Features(numbers, codes, groups.codes, defines_group), y, current)

    summary = DataSummary(
        **card.model_dump(include={"name", "title", "source", "licence", "citation", "bibtex", "problems"}),
        checksums=checksums,
        fingerprint=dataset.fingerprint(),
        target=target,
        labels=names,
        favourable=_favourable(card, labels, names),
        protected=protected,
        groups=[
            GroupSummary(name=name, rows=(groups.codes == code).sum(), positives=y[groups.codes == code].sum())
            for code, name in enumerate(groups.names)
        ],
        numeric=schema.numeric,
        categorical=list(schema.categories),
        left_out=left_out,
        notes=[*rows.notes, *schema.missing_notes(numbers, codes), *_suspicions(card, schema, dataset)],
    )
    return Loaded(card, dataset, schema, summary)


def _read(card: Card) -> tuple[Table, dict[str, str]]:
    if card.generator:
        return from_frame(toy.generate()), {}
    paths = [locate(file) for file in card.files]
    wanted = [card.target, *card.protected]
    tables = [read_table(path, card, wanted, file.skip_lines) for path, file in zip(paths, card.files, strict=True)]
    for path, table in zip(paths, tables, strict=True):
        if differing := set(table.frame.columns) ^ set(tables[0].frame.columns):
            raise InputError(f"{paths[0]} and {path} differ in the columns {listing(sorted(differing))}.")
    joined = pd.concat([table.frame for table in tables], ignore_index=True)
    return Table(joined, tables[0].delimiter), {path.name: pooch.file_hash(str(path)) for path in paths}


def _groups(columns: Columns, card: Card, protected: list[str]) -> Labels:
    cut = columns.find_keys(card.cut, "--cut")
    if stray := [name for name in cut if name not in protected]:
        raise InputError(f"--cut names {stray[0]!r}, which is not a protected column ({listing(protected)}).")
    for name in protected:
        if name not in cut and name not in columns.find_all(card.categorical, "--categorical"):
            refuse_continuous(columns, name)
    return read_groups(columns, protected, cut, card.merge)


def _select_rows(columns: Columns, card: Card, target: str, groups: Labels) -> _Rows:
    rows = _Rows(columns.n_rows)
    for name, values in columns.find_keys(card.keep, "keep").items():
        rows.drop(columns.labels(name).places_in(values) < 0, f"whose {name} is not one of {listing(values)}")
    for name, (low, high) in columns.find_keys(card.between, "between").items():
        numbers = columns.numbers(name)
        rows.drop(~((low <= numbers) & (numbers <= high)), f"whose {name} is not between {low:g} and {high:g}")
    rows.drop(columns.labels(target).codes < 0, f"without a label ({target} is blank, NA or the like)")
    rows.drop(groups.codes < 0, f"without a group ({' or '.join(card.protected)} is blank, NA or the like)")
    require_groups(card.drop_groups, groups.names, "--drop-group")
    rows.drop(groups.places_in(card.drop_groups) >= 0, f"in {listing(card.drop_groups)}, as asked")
    if card.complete_rows:
        dropped = columns.find_all(card.drop, "--drop")
        used = [name for name in columns.find_all(card.features or columns.names, "features") if name not in dropped]
        rows.drop(np.any([columns.labels(name).codes < 0 for name in used], axis=0), "with a missing value")
    if card.sample:
        rows.sample(card.sample)
    return rows


def _binary(labels: Labels, column: str, value: str, option: str) -> np.ndarray:
    if len(labels.names) > 2:
        raise InputError(f"Column {column!r} must hold two values but has {len(labels.names):,}: {labels.tally()}.")
    matches = labels.places_in([value]) == 0
    if not matches.any():
        raise InputError(f"{option} {value!r} never occurs in column {column!r}, which holds: {labels.tally()}.")
    return matches.astype(np.int64)


def _favourable(card: Card, labels: Labels, names: tuple[str, str]) -> int | None:
    if card.favourable is None:
        return None
    _binary(labels, card.target, card.favourable, "--favourable")
    return int(key(card.favourable) == key(names[1]))


def _current_decisions(columns: Columns, card: Card, rows: np.ndarray, names: tuple[str, str]) -> np.ndarray | None:
    if card.current is None:
        return None
    column = columns.find(card.current, "--current")
    if column in columns.find_all([card.target, *card.protected], "--target or --protected"):
        raise InputError(f"--current names {column!r}, which is the target or a protected column.")
    decisions = columns.labels(column).take(rows)
    if blank := int((decisions.codes < 0).sum()):
        raise InputError(
            f"Column {column!r} has no decision in {blank:,} rows, so it cannot be scored on the same rows as "
            "the methods. Fill those rows or remove them."
        )
    if card.current_positive is not None:
        return _binary(decisions, column, card.current_positive, "--current-positive")
    places = decisions.places_in(names)
    if (places < 0).any():
        raise InputError(
            f"Column {column!r} holds {decisions.tally()}, but the labels are {names[0]!r} and {names[1]!r}. "
            f"Name the decision that predicts {names[1]!r} with --current-positive."
        )
    return places


def _suspicions(card: Card, schema: Schema, dataset: Dataset) -> Iterator[str]:
    y, current = dataset.y, dataset.current
    for name in giveaways(schema, dataset.features.numbers, dataset.features.codes, y):
        yield f"{name!r} all but determines the label. If it is not known when the decision is made, pass it to --drop."
    if current is not None and current[y == 1].mean() < current[y == 0].mean():
        yield (
            f"As read, {card.current!r} does worse than chance. Check --current-positive: it must name the decision "
            f"that predicts {card.positive!r}."
        )
