"""Turning the protected columns into one group for each row."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from fairbench.data.columns import Columns
from fairbench.data.values import Labels, key
from fairbench.errors import InputError, listing

MAX_GROUPS = 32
MAX_NUMERIC_CODES = 12


def read_groups(
    columns: Columns,
    protected: Sequence[str],
    cut: Mapping[str, Sequence[float]],
    merge: Mapping[str, Sequence[str]],
    check_merge: bool = True,
) -> Labels:
    """Cut, intersect and merge. `merge` may name values of a protected column, or whole intersections."""
    renamed = {old: new for new, olds in merge.items() for old in olds}
    parts = [_bands(columns, name, cut[name]) if name in cut else columns.labels(name) for name in protected]
    groups = _intersect([part.rename(renamed) for part in parts])
    if check_merge:
        known = [name for labels in [*parts, groups] for name in labels.names]
        require_groups(list(renamed), known, "--merge")
    return groups.rename(renamed) if len(parts) > 1 else groups


def require_groups(names: Sequence[str], known: Sequence[str], option: str) -> None:
    for name in names:
        if key(name) not in map(key, known):
            raise InputError(f"{option} names {name!r}, which is no group. There are: {listing(dict.fromkeys(known))}.")


def refuse_continuous(columns: Columns, name: str) -> None:
    if len(columns.labels(name).names) > MAX_NUMERIC_CODES and columns[name].decimal_marks:
        values = columns.numbers(name)
        raise InputError(
            f"The protected column {name!r} is continuous: {len(columns.labels(name).names):,} values from "
            f"{np.nanmin(values):g} to {np.nanmax(values):g}. Cut it into groups, as in "
            f"--cut '{name}={np.nanmedian(values):g}', or pass it to --categorical if the numbers are codes."
        )


def require_comparable(groups: Labels, protected: Sequence[str]) -> None:
    where = " and ".join(map(repr, protected))
    if len(groups.names) < 2:
        raise InputError(f"{where} gives one group only: {groups.tally()}. A comparison needs two or more.")
    if len(groups.names) > MAX_GROUPS:
        raise InputError(
            f"{where} gives {len(groups.names):,} groups, and the limit is {MAX_GROUPS}: {groups.tally()}. "
            "Join some with --merge NEW=A,B."
        )


def _bands(columns: Columns, name: str, points: Sequence[float]) -> Labels:
    edges = sorted(set(points))
    if not edges:
        raise InputError(f"The cut of {name!r} has no value to cut at.")
    names = [
        f"{name} <= {edges[0]:.10g}",
        *(f"{low:.10g} < {name} <= {high:.10g}" for low, high in pairwise(edges)),
        f"{name} > {edges[-1]:.10g}",
    ]
    values = columns.numbers(name)
    return Labels.gather(np.where(np.isnan(values), -1, np.searchsorted(edges, values)), names)


def _intersect(parts: Sequence[Labels]) -> Labels:
    joined = parts[0]
    for part in parts[1:]:
        width = len(part.names)
        present = (joined.codes >= 0) & (part.codes >= 0)
        codes = np.full(len(present), -1)
        pairs, codes[present] = np.unique((joined.codes * width + part.codes)[present], return_inverse=True)
        joined = Labels.gather(codes, (f"{joined.names[p // width]} & {part.names[p % width]}" for p in pairs))
    return joined
