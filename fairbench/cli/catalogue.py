"""The commands that list and check what is installed."""

import sys
from contextlib import closing, redirect_stdout
from typing import Annotated

from typer import Argument, Exit

from fairbench.plugins import registry
from fairbench.plugins.method import CRITERIA
from fairbench.text import printable, wrap


def methods() -> None:
    """List the installed methods."""
    from fairbench.reports.wording import CRITERION_NAMES
    from fairbench.running.recipe import Recipe, load_profiles
    from fairbench.running.sandbox import Pool

    with closing(Pool()) as pool:
        profiles = load_profiles({name: Recipe(name) for name in registry.installed()}, pool)
    for name, profile in profiles.items():
        if isinstance(profile, str):
            lines = [profile]
        else:
            method = profile.method
            aims = (
                "any criterion"
                if len(method.criteria) == len(CRITERIA)
                else ", ".join(map(CRITERION_NAMES.__getitem__, method.criteria))
            )
            facts = [
                method.citation,
                aims and f"aims at {aims}",
                "needs the group" if method.needs_group else "",
                " or ".join(method.models) or ("any base model" if method.uses_base_model else method.own_model),
            ]
            lines = [method.summary or "(no summary)", "; ".join(filter(None, facts))]
        for first, line in zip((f"{name:20} ", None), filter(None, lines), strict=False):
            print(wrap(line, indent=" " * 21, first=first))


def models() -> None:
    """List the installed base models."""
    from fairbench.running.recipe import ModelRecipe, load_profiles
    from fairbench.running.sandbox import Pool

    with closing(Pool()) as pool:
        profiles = load_profiles({name: ModelRecipe(name) for name in registry.installed("models")}, pool)
    for name, profile in profiles.items():
        grid = {} if isinstance(profile, str) else profile.grid
        tuned = "".join(f" Tunes {parameter} over {', '.join(map(str, values))}." for parameter, values in grid.items())
        print(wrap(getattr(profile, "summary", profile) + tuned, indent=" " * 13, first=f"{name:12} "))


def datasets(name: Annotated[str | None, Argument(help="Print this data set's card.")] = None) -> None:
    """List the data sets, or print one's card."""
    from fairbench.data.card import built_in_names, find_card
    from fairbench.reports.wording import describe_data

    if name is None:
        for card in map(find_card, built_in_names()):
            download = " (downloaded)" if any(file.url for file in card.files) else ""
            print(wrap(card.title + download, indent=" " * 20, first=f"{'*' if card.in_all else ' '} {card.name:17} "))
        print("\n* is part of --dataset all.")
        return

    from fairbench.data.loader import load

    card = find_card(name)
    facts = {card.name: card.title, "Source": card.source, "Licence": card.licence, "Citation": card.citation}
    lines = [wrap(f"{label}: {value}", indent="  ", first="") for label, value in facts.items() if value]
    if card.problems:
        lines += ["Known problems:", *(wrap(problem, indent="  ", first="- ") for problem in card.problems)]
    print(printable("\n".join(lines)), flush=True)
    data = load(card).summary
    print(printable("\n".join(["", *map(wrap, describe_data(data)), *data.describe_columns().splitlines()[1:]])))


def check(method: Annotated[str, Argument(help="An installed method's name.")]) -> None:
    """Check that a method keeps the promises that the protocol relies on."""
    from fairbench import conformance

    with redirect_stdout(sys.stderr):
        result = conformance.check(method)
    print(result)
    raise Exit(int(not result.passed))
