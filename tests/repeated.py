"""Tables in which rows do or do not repeat a person. Run as a script, it prints how often the loader errs on each."""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit
from tabulate import tabulate

from fairbench.data.loader import load
from fairbench.data.source import Source

SEEDS = 40
SIZES = {"small": 400, "large": 5000}
# The number of columns, and of values in each.
GRAINS = {"very coarse": (3, 3), "coarse": (8, 4), "fine": (6, 400)}


def strangers(rng, size, grain):
    """The columns depend on each other, as real ones do, and so repeat more often than shuffled ones would."""
    width, levels = GRAINS[grain]
    shares = expit(rng.normal(size=(size, 1)) + 1.5 * rng.normal(size=(size, width)))
    frame = pd.DataFrame(np.floor(shares * levels) / (100 if grain == "fine" else 1)).add_prefix("x")
    frame["sex"] = np.where(rng.random(size) < 0.25 + 0.3 * shares[:, 0], "f", "m")
    frame["y"] = (rng.random(size) < expit(3 * shares[:, 0] + 2 * shares[:, 1] - 3)).astype(int)
    return frame.assign(truth=np.arange(size))


def visits(rng, frame, varying=0.05):
    """One to six rows for each person, in which one column and some labels vary."""
    rows = frame.loc[frame.index.repeat(rng.integers(1, 7, len(frame)))].sample(frac=1, random_state=rng)
    return rows.assign(x0=rng.permutation(rows.x0), y=rows.y ^ (rng.random(len(rows)) < varying).astype(int))


def statements(rng, frame):
    """A month and a balance vary too."""
    rows = visits(rng, frame)
    return rows.assign(month=rng.integers(1, 13, len(rows)), balance=50 * rng.integers(200, size=len(rows)))


def numbered(rng, frame):
    return visits(rng, frame.assign(k=rng.choice(9 * 10**8, len(frame), replace=False) + 10**8))


def sorted_and_counted(rng, frame):
    return visits(rng, frame.sort_values(["sex", "y"]).assign(k=np.arange(len(frame))))


def with_placeholder(rng, frame):
    unknown = frame.assign(k=0, truth=-1 - frame.truth, y=rng.permutation(frame.y))[: len(frame) // 2]
    return pd.concat([numbered(rng, frame), unknown.assign(x1=rng.permutation(unknown.x1))])


def households(rng, frame):
    rows = visits(rng, frame.assign(k=[f"H{number}" for number in frame.truth]), varying=0.15)
    return rows.assign(sex=rng.permutation(rows.sex), x1=rng.permutation(rows.x1), x2=rng.permutation(rows.x2))


def with_measures(rng, frame):
    """Whole numbers and categories that repeat, matter to the label or the group, and bear the names of identifiers."""
    size, female = len(frame), frame.sex == "f"
    course = rng.integers(25, size=size)
    return frame.assign(
        body_mass_index=np.round(rng.normal(25 + 4 * frame.y, 4), 1),
        patient_number=np.round(rng.normal(600 + 60 * frame.y, 80)),
        customer_id=np.round(rng.lognormal(10 + 0.5 * frame.y, 0.5)),
        height_no=np.round(rng.normal(1780 - 130 * female, 70)),
        subject=[f"course {each}" for each in np.where(rng.random(size) < 0.3, course // 2 * 2 + frame.y, course)],
        member=[f"Z{each}" for each in rng.integers(size // 15, size=size)],
    )


def in_branches(rng, frame):
    """Each branch lies within one group, and has a risk of its own."""
    count = len(frame) // 18 if len(frame) < 1000 else 40
    branch = 2 * rng.integers(count // 2, size=len(frame)) + (frame.sex == "f")
    y = rng.random(len(frame)) < expit(rng.normal(size=count)[branch] + frame.y - 0.5)
    return frame.assign(branch=[f"B{each}" for each in branch], y=y.astype(int))


def monthly(rng, frame):
    """Few persons with many rows each, whose label changes from month to month."""
    few = frame[:60].assign(k=[f"C{number}" for number in range(60)], age=rng.integers(18, 80, 60))
    rows = few.loc[few.index.repeat(24)]
    return rows.assign(x0=rng.permutation(rows.x0), y=rows.y ^ (rng.random(len(rows)) < 0.25).astype(int))


REPEATING = {
    "a numeric identifier, 5% of labels varying": numbered,
    "a counter in a sorted file": sorted_and_counted,
    "an identifier with 0 for unknown": with_placeholder,
    "households of both sexes": households,
    "the file twice": lambda rng, frame: pd.concat([frame, frame]),
    "the file three times, shuffled": lambda rng, frame: pd.concat([frame] * 3).sample(frac=1, random_state=rng),
    "half of the rows twice": lambda rng, frame: pd.concat([frame, frame[: len(frame) // 2]]),
    "a fifth of the rows twice": lambda rng, frame: pd.concat([frame, frame[: len(frame) // 5]]),
    "persons without an identifier": visits,
    "persons without an identifier, three columns varying": statements,
    "sixty persons with 24 rows each": monthly,
}
STRANGERS = {
    "strangers": lambda rng, frame: frame,
    "strangers, with telling measures": with_measures,
    "strangers, in branches that each serve one group": in_branches,
}


def errs(kind, size, grain, seed):
    """A miss leaves over a tenth of the repeats apart, or an identifier as a feature. Strangers must stay apart."""
    rng = np.random.default_rng(seed)
    frame = (REPEATING | STRANGERS)[kind](rng, strangers(rng, SIZES[size], grain)).reset_index(drop=True)
    truth = frame.pop("truth")
    options = {"name": "data", "target": "y", "positive": 1, "protected": "sex"}
    found = load(Source(options=options).card(), frame)
    persons = found.dataset.persons
    if kind in STRANGERS:
        return persons is not None or bool(found.summary.left_out)
    if persons is None or (kind != "households of both sexes" and "k" in found.schema.names):
        return True
    if kind.startswith("the file"):  # identical rows are interchangeable
        return np.bincount(persons).min() < len(frame) // truth.nunique()
    repeats = truth.duplicated()
    return (pd.Series(persons).groupby(truth).transform("first") != persons)[repeats].mean() > 0.1


def errors(kind, size, grain, seeds=SEEDS):
    return sum(errs(kind, size, grain, seed) for seed in range(seeds))


if __name__ == "__main__":
    seeds, tables = int(sys.argv[1]), [(size, grain) for grain in GRAINS for size in SIZES]
    lines = [[kind, *(errors(kind, *table, seeds) for table in tables)] for kind in REPEATING | STRANGERS]
    print(tabulate(lines, [f"Errors in {seeds} seeds", *(", ".join(table) for table in tables)], "github"))
