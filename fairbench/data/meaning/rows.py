"""Which rows are used, how much each weighs, and which of them a shift run tests on."""

import numpy as np

from fairbench.data.card import Card
from fairbench.data.meaning.columns import Columns
from fairbench.data.meaning.groups import require_groups
from fairbench.data.meaning.labels import Labels
from fairbench.data.meaning.periods import from_on
from fairbench.data.meaning.target import how_to_keep
from fairbench.data.spelling import key
from fairbench.support.errors import InputError, listing

SAMPLE_SEED = 0


class KeptRows:
    """The rows still in use, with a note of each loss."""

    def __init__(self, count: int) -> None:
        self.kept = np.ones(count, dtype=bool)
        self.notes: list[str] = []

    def drop(self, rows: np.ndarray, reason: str, advice: str = "") -> None:
        if lost := int((self.kept & rows).sum()):
            self.notes.append(f"Dropped {lost:,} row{'s' if lost > 1 else ''} {reason}.{advice}")
        self.kept &= ~rows
        if not self.kept.any():
            raise InputError(f"No row is left. {' '.join(self.notes)}")

    def sample(self, size: int) -> None:
        kept = np.flatnonzero(self.kept)
        if len(kept) > size:
            self.kept[np.random.RandomState(SAMPLE_SEED).permutation(kept)[size:]] = False
            self.notes.append(f"A sample of {size:,} from {len(kept):,} rows, drawn with seed {SAMPLE_SEED}.")


def select_rows(columns: Columns, card: Card, target: str, labels: Labels, groups: Labels) -> KeptRows:
    rows = KeptRows(columns.n_rows)
    for name, values in columns.find_keys(card.keep, "keep").items():
        _refuse_recoded(columns, card, name, values, f"keep.{name}")
        rows.drop(columns.labels(name).places_in(values) < 0, f"whose {name} is not one of {listing(values)}")
    for name, values in columns.find_keys(card.without, "without").items():
        _refuse_recoded(columns, card, name, values, f"without.{name}")
        rows.drop(columns.labels(name).places_in(values) >= 0, f"whose {name} is one of {listing(values)}")
    for name, (low, high) in columns.find_keys(card.between, "between").items():
        numbers = columns.numbers(name)
        rows.drop(~((low <= numbers) & (numbers <= high)), f"whose {name} is not between {low:g} and {high:g}")
    # Beside a current model, they are most likely the applicants whom it turned down.
    if (labels.codes < 0).any() and not (card.current or card.current_score):
        rows.drop(
            labels.codes < 0, f"without a label ({target} is blank, NA or the like)", how_to_keep(columns, target)
        )
    if (groups.codes < 0).any():
        where = f"{' or '.join(card.protected)} is blank, NA or the like"
        rows.drop(
            groups.codes < 0, f"without a group ({where})", "" if card.in_all else how_to_keep(columns, *card.protected)
        )
    require_groups(card.drop_groups, [groups], "--drop-group")
    rows.drop(groups.places_in(card.drop_groups) >= 0, f"in {listing(card.drop_groups)}, as asked")
    if card.weights:
        rows.drop(columns.numbers(columns.find(card.weights, "--weights")) == 0, "whose weight is 0")
    if card.complete_rows:
        dropped = columns.find_all(card.drop, "--drop")
        used = [name for name in columns.find_all(card.features or columns.names, "features") if name not in dropped]
        rows.drop(np.any([columns.labels(name).codes < 0 for name in used], axis=0), "with a missing value")
    if card.sample and not card.train_rows:
        rows.sample(card.sample)
    return rows


def _refuse_recoded(columns: Columns, card: Card, name: str, values: list[str], option: str) -> None:
    if name not in columns.find_keys(card.recode, "recode"):
        return
    written, recoded = columns.as_written(name).labels, columns.labels(name)
    missed = (written.places_in(values) >= 0) & (recoded.places_in(values) < 0)
    if gone := [value for value in written.take(missed).names if key(value) not in recoded.keys]:
        raise InputError(
            f"{option} lists {listing(map(repr, gone))}, as in the file, but it sees the values that recode gives: "
            f"{recoded.tally()}. List those."
        )


def read_weights(columns: Columns, name: str, rows: np.ndarray) -> np.ndarray:
    """With a mean of 1, as they have no scale of their own."""
    weights = columns.numbers(name)[rows]
    if bad := int((~(weights > 0)).sum()):
        raise InputError(f"--weights names {name!r}, which is blank or negative in {bad:,} rows. Mend or remove them.")
    return weights / weights.mean()


def read_shift(columns: Columns, card: Card, rows: np.ndarray) -> tuple[np.ndarray, str]:
    """The rows to test on, and the same in words."""
    if len(card.test_on) + len(card.test_from) > 1:
        raise InputError("Name the test rows once: by one column, with either --test-on or --test-from.")
    for name, values in columns.find_keys(card.test_on, "--test-on").items():
        _refuse_recoded(columns, card, name, values, "--test-on")
        labels = columns.labels(name).take(rows)
        if absent := [value for value in values if labels.key_of(value) not in labels.keys]:
            raise InputError(f"--test-on names {absent[0]!r}, but {name!r} holds: {labels.tally()}.")
        shifted, words = labels.places_in(values) >= 0, f"{name} is {' or '.join(values)}"
    for name, start in columns.find_keys(card.test_from, "--test-from").items():
        shifted, words = from_on(columns, name, start, rows), f"{name} is {start} or later"
    if shifted.all() or not shifted.any():
        raise InputError(
            f"A shift run needs rows to train on and rows to test on, but {words} in {shifted.sum():,} of "
            f"{len(shifted):,} rows."
        )
    return shifted, words
