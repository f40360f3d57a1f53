"""Which rows train, validate and test. Every method gets the same ones, and no split depends on how many there are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairbench.data.dataset import Dataset, hash_arrays
from fairbench.protocol.settings import Protocol
from fairbench.support.dealing import deal, queue
from fairbench.support.errors import InputError, listing

FOLDS = 5
MOST_BLOCKS = 100
BLOCKS_OF_ONE_TEST_SET = 40
FEWEST_IN_BLOCK = 5  # so that a block's counts give no row away
MOST_TEST_ROWS = 200_000
DISJOINT_DRAWS = 10
TESTED_BESIDE_A_SAMPLE, TESTED_FOR_EACH_TRAINED = 100_000, 4
SEED_OF_TESTABLE_ROWS = 2**32 - 1


@dataclass(frozen=True)
class TestSet:
    """Rows to count decisions on. Counts are kept for each block, and intervals come from resampling those."""

    rows: np.ndarray
    blocks: np.ndarray
    n_blocks: int


@dataclass(frozen=True)
class Split:
    train: np.ndarray
    test: TestSet
    unshifted: TestSet | None = None

    def fingerprint(self) -> str:
        rows, blocks = self.test.rows, self.test.blocks
        if self.test.n_blocks == 1:  # a holdout trains on all other rows
            return hash_arrays(np.sort(rows))[:12]
        return hash_arrays(rows, blocks, self.train)[:12]


class Design:
    def __init__(self, dataset: Dataset, protocol: Protocol) -> None:
        self.dataset, self.protocol = dataset, protocol
        self.rows = np.arange(len(dataset.y))

    def split(self, repeat: int) -> Split:
        raise NotImplementedError

    def _queue(self, rows: np.ndarray, seed: int) -> np.ndarray:
        return queue(self.dataset.strata[rows], self.dataset.persons_of(rows), seed)

    def _in_blocks(self, rows: np.ndarray, most: int) -> TestSet:
        persons = self.dataset.persons_of(rows)
        units = len(rows) if persons is None else len(np.unique(persons))
        n_blocks = int(np.clip(units // (FEWEST_IN_BLOCK * FOLDS) * FOLDS, FOLDS, most))
        return TestSet(rows, deal(self.dataset.strata[rows], persons, n_blocks, self.protocol.seed_of(0)), n_blocks)

    def _fold(self, dealt: TestSet, repeat: int) -> tuple[np.ndarray, TestSet]:
        """Each round deals every five neighbouring blocks to different folds, so a tiny group is never all in one."""
        round_, fold = divmod(repeat, FOLDS)
        rng = np.random.RandomState(self.protocol.seed_of(round_ * FOLDS))
        fives = [rng.permutation(FOLDS) if round_ else np.arange(FOLDS) for _ in range(dealt.n_blocks // FOLDS)]
        tested = np.concatenate(fives)[dealt.blocks] == fold
        return dealt.rows[~tested], TestSet(dealt.rows[tested], dealt.blocks[tested], dealt.n_blocks)

    def require_fit(self, split: Split, tested: np.ndarray) -> None:
        """Every group needs both labels in each validation fold, and among the rows tested."""
        names, size = self.dataset.names.groups, self.dataset.n_labels * self.dataset.n_groups
        for rows, least, part in ((split.train, self.protocol.folds, "training"), (tested, 1, "test")):
            strata, persons = self.dataset.strata[rows], self.dataset.persons_of(rows)
            units = strata if persons is None else np.unique(persons * size + strata) % size
            if len(
                short := np.flatnonzero(
                    np.bincount(units, minlength=size).reshape(len(names), -1)[:, :2].min(axis=1) < least
                )
            ):
                raise InputError(
                    f"The {part} rows of a {self.protocol.design} split must hold {least} or more "
                    f"{'rows' if persons is None else 'persons'} with each label in each group, but do not for "
                    f"{listing((repr(names[group]) for group in short), most=6)}. Join small groups with --merge "
                    "NEW=A,B, leave them out with --drop-group NAME, or give that part more rows."
                )


class CrossFit(Design):
    @cached_property
    def _dealt(self) -> TestSet:
        return self._in_blocks(self.rows, MOST_BLOCKS)

    def split(self, repeat: int) -> Split:
        return Split(*self._fold(self._dealt, repeat))


class DisjointDraws(Design):
    """The splits train on rows that they do not share while rows last, and are all tested on one set."""

    @cached_property
    def _parts(self) -> tuple[np.ndarray, TestSet]:
        size, rows = len(self.rows), self.protocol.train_rows
        assert rows
        tested = min(max(size - DISJOINT_DRAWS * rows, size // FOLDS), MOST_TEST_ROWS)
        if rows > size - tested:
            raise InputError(
                f"--train-rows can be at most {size - tested:,} here, so that {tested:,} are left to test."
            )
        is_test = self._queue(self.rows, self.protocol.seed_of(0)) < tested
        return self.rows[~is_test], self._in_blocks(self.rows[is_test], BLOCKS_OF_ONE_TEST_SET)

    def split(self, repeat: int) -> Split:
        (pool, test), rows = self._parts, self.protocol.train_rows
        assert rows
        round_, draw = divmod(repeat, max(1, len(pool) // rows))
        return Split(pool[self._queue(pool, self.protocol.seed_of(round_)) // rows == draw], test)


class NestedDraws(Design):
    """Each split trains on its own sample, and is tested on the other rows. Smaller samples lie in larger ones."""

    @cached_property
    def _testable(self) -> TestSet:
        """Dealt into blocks once, so that a row is in the same block in every split."""
        size, rows = len(self.rows), self.protocol.train_rows or 0
        if rows > size - size // FOLDS:
            raise InputError(
                f"--train-rows can be at most {size - size // FOLDS:,} here, so that a fifth is left to test."
            )
        most = max(TESTED_BESIDE_A_SAMPLE, (TESTED_FOR_EACH_TRAINED + 1) * rows)
        chosen = self._queue(self.rows, SEED_OF_TESTABLE_ROWS) < most
        return self._in_blocks(self.rows[chosen], BLOCKS_OF_ONE_TEST_SET)

    def split(self, repeat: int) -> Split:
        testable, places = self._testable, self._queue(self.rows, self.protocol.seed_of(repeat))
        trained = places < (self.protocol.train_rows or 0)
        tested = ~trained[testable.rows]
        return Split(self.rows[trained], TestSet(testable.rows[tested], testable.blocks[tested], testable.n_blocks))


class Shift(Design):
    @cached_property
    def _parts(self) -> tuple[TestSet, TestSet]:
        shifted, persons = self.dataset.shifted, self.dataset.persons
        assert shifted is not None
        # Someone with rows on both sides is tested, and so is not trained on.
        remaining = ~shifted if persons is None else ~np.isin(persons, persons[shifted])
        if not remaining.any():
            raise InputError("Every person has rows among those to test on, so none is left to train on.")
        return self._in_blocks(self.rows[remaining], MOST_BLOCKS), self._in_blocks(
            self.rows[shifted], BLOCKS_OF_ONE_TEST_SET
        )

    def split(self, repeat: int) -> Split:
        remaining, test = self._parts
        train, unshifted = self._fold(remaining, repeat)
        return Split(train, test, unshifted)


class Holdout(Design):
    def split(self, repeat: int) -> Split:
        from sklearn.model_selection import train_test_split

        seed, share = self.protocol.seed_of(repeat), self.protocol.test_size
        assert share
        if self.dataset.persons is None:
            strata = self.dataset.strata if self.protocol.stratify else None
            train, test = train_test_split(self.rows, test_size=share, random_state=seed, stratify=strata)
        else:
            is_test = self._queue(self.rows, seed) < share * len(self.rows)
            train, test = self.rows[~is_test], self.rows[is_test]
        return Split(train, TestSet(test, np.zeros(len(test), dtype=int), 1))


def design_of(dataset: Dataset, protocol: Protocol) -> Design:
    draws = NestedDraws if protocol.sampling == "nested" else DisjointDraws
    kinds = {"cross-fit": CrossFit, "draws": draws, "shift": Shift, "holdout": Holdout}
    return kinds[protocol.design](dataset, protocol)


def validation_folds(
    dataset: Dataset, train: np.ndarray, protocol: Protocol, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Places in `train` to fit on and to validate on."""
    from sklearn.model_selection import StratifiedKFold, train_test_split

    strata, places = dataset.strata[train], np.arange(len(train))
    halves = protocol.validation == "halves"
    if (persons := dataset.persons_of(train)) is not None:
        if halves:
            held = [deal(strata, persons, 2, seed ^ fold) == 0 for fold in range(protocol.folds)]
        else:
            parts = deal(strata, persons, protocol.folds, seed)
            held = [parts == fold for fold in range(protocol.folds)]
        return [(places[~each], places[each]) for each in held]
    if halves:
        stratify = strata if protocol.stratify else None
        return [
            tuple(train_test_split(places, test_size=0.5, random_state=fold, stratify=stratify))
            for fold in range(protocol.folds)
        ]
    splitter = StratifiedKFold(protocol.folds, shuffle=True, random_state=seed)
    return list(splitter.split(places, strata if protocol.stratify else np.zeros(len(train))))
