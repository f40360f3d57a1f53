"""Tables in which a feature does or does not give the label or the group away. As a script, it counts the errors."""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit
from tabulate import tabulate

from fairbench import InputError
from helpers import read

SEEDS = 40
SIZES = (400, 4000)
OPTIONS = {"target": "y", "positive": 1, "protected": "sex", "person": "none"}
BY_AGE = {"protected": "age", "cut": {"age": [50]}}


def people(rng, size):
    frame = pd.DataFrame({"x": rng.normal(size=size), "age": rng.integers(18, 80, size)})
    return frame.assign(sex=rng.choice(["f", "m"], size), y=(rng.random(size) < expit(frame.x - 1)).astype(int))


def some(rng, frame, share):
    return rng.random(len(frame)) < share


def amounts(rng, frame):
    return rng.lognormal(6, 1, len(frame)).round(2)


def titles(rng, frame):
    return pd.Series(np.where(frame.sex == "f", rng.choice(["Ms", "Mrs"], len(frame)), "Mr"))


def two_years(rng, frame):
    year = rng.integers(1985, 2025, len(frame))
    return {"born": year - frame.age - rng.integers(2, size=len(frame)), "applied": year}


def two_years_with_blanks(rng, frame):
    years = two_years(rng, frame)
    return years | {"born": years["born"].mask(some(rng, frame, 0.1))}


def mistyped_titles(rng, frame):
    mistyped = titles(rng, frame).mask(some(rng, frame, 0.03), titles(rng, frame.sample(frac=1, random_state=rng)))
    return {"title": mistyped.mask(some(rng, frame, 0.45), "Dr")}


def repayments(rng, frame):
    owed = amounts(rng, frame)
    return {"owed": owed, "paid": owed * np.where(frame.y, rng.uniform(0.2, 0.95, len(frame)), 1)}


def shares(rng, frame):
    first, second, third = rng.dirichlet([0.5] * 3, len(frame)).round(3).T
    return {"age": 100 * first, "second": second, "third": third}


def quotient(rng, frame):
    rate = amounts(rng, frame)
    return {"total": rate * frame.age, "rate": rate}


def score_with_auc(distance):
    return lambda rng, frame: {"score": rng.normal(distance * frame.y)}


LEAKS = {
    "an amount for 70% of the rarer label": lambda r, f: {"k": amounts(r, f) * f.y * some(r, f, 0.7)},
    "an amount of either sign for 30% of it": lambda r, f: {"k": r.normal(size=len(f)) * f.y * some(r, f, 0.3)},
    "a number that is filled in for 30% of it": lambda r, f: {
        "k": np.where(f.y & some(r, f, 0.3), amounts(r, f), None)
    },
    "a reason given for half of it": lambda r, f: {
        "k": np.where(f.y & some(r, f, 0.5), r.choice([*"abc"], len(f)), "n")
    },
    "a flag on half of the commoner label": lambda r, f: {"k": (1 - f.y) * some(r, f, 0.5)},
    "two amounts that differ only for the rarer label": repayments,
}
HONEST = {
    "a score with an AUC of 0.76": score_with_auc(1.0),
    "a score with an AUC of 0.9": score_with_auc(1.81),
    "an amount that mostly the rarer label has": lambda r, f: {"k": amounts(r, f) * some(r, f, 0.03 + 0.3 * f.y)},
    "two scores with an AUC of 0.9 each": lambda r, f: {name: r.normal(1.81 * f.y) for name in "kl"},
    "a hundred small places": lambda r, f: {"k": [f"p{each}" for each in r.integers(100, size=len(f))]},
}
GIVEAWAYS = {
    "a title, blank for 30%": (lambda r, f: {"title": titles(r, f).mask(some(r, f, 0.3))}, {}),
    "a title, neutral for 45%": (lambda r, f: {"title": titles(r, f).mask(some(r, f, 0.45), "Dr")}, {}),
    "a title, blank for half and neutral for a third of the rest": (
        lambda r, f: {"title": titles(r, f).mask(some(r, f, 0.33), "Dr").mask(some(r, f, 0.5))},
        {},
    ),
    "a title, neutral for 45% and drawn at random for 3%": (mistyped_titles, {}),
    "a flag for each title, neutral for 45%": (
        lambda r, f: pd.get_dummies(titles(r, f).mask(some(r, f, 0.45), "Dr"), dtype=int),
        {},
    ),
    "two years whose difference is the age": (two_years, BY_AGE),
    "the same, with one blank for 10%": (two_years_with_blanks, BY_AGE),
    "shares that add up to the protected one": (shares, BY_AGE),
    "two amounts whose quotient is the age": (quotient, BY_AGE),
}
PROXIES = {
    "a height, with an AUC of 0.85": (lambda r, f: {"height": r.normal(1.47 * (f.sex == "m"))}, {}),
    "a role that settles one sex only": (
        lambda r, f: {"role": np.where((f.sex == "m") & some(r, f, 0.6), "husband", r.choice([*"abc"], len(f)))},
        {},
    ),
    "ten weak proxies": (lambda r, f: {f"k{n}": r.normal(0.5 * (f.sex == "m")) for n in range(10)}, {}),
    "years of work, which rise with the age": (lambda r, f: {"years": (f.age - 18) * r.random(len(f))}, BY_AGE),
}
KINDS = {"Leaks missed": LEAKS, "False alarms": HONEST, "Giveaways missed": GIVEAWAYS, "Proxies left out": PROXIES}


def errs(kind, size, seed):
    rng = np.random.default_rng(seed)
    frame = people(rng, size)
    if kind in LEAKS | HONEST:
        try:
            read(frame.assign(**(LEAKS | HONEST)[kind](rng, frame)), **OPTIONS)
        except InputError as error:
            assert "The label can be read" in str(error)
            return kind in HONEST
        return kind in LEAKS
    columns, options = (GIVEAWAYS | PROXIES)[kind]
    copies = read(frame.assign(**columns(rng, frame)), **OPTIONS | options).summary.copies
    return "x" in copies or bool(copies) != (kind in GIVEAWAYS)


def errors(kind, size, seeds=SEEDS):
    return sum(errs(kind, size, seed) for seed in range(seeds))


if __name__ == "__main__":
    seeds = int(sys.argv[1])
    for title, kinds in KINDS.items():
        lines = [[kind, *(errors(kind, size, seeds) for size in SIZES)] for kind in kinds]
        print(tabulate(lines, [f"{title}, of {seeds}", *(f"{size:,} rows" for size in SIZES)], "github"), end="\n\n")
