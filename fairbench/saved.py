"""A chosen entry, refitted on all rows and saved with its encoding, to score new files."""

import io
import json
import pickle
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from pydantic import BaseModel

from fairbench.data.card import Layout
from fairbench.data.columns import Columns, Reading
from fairbench.data.dataset import Features
from fairbench.data.features import Schema
from fairbench.data.files.table import Table, from_frame
from fairbench.data.groups import read_groups
from fairbench.errors import InputError, describe, listing
from fairbench.method import Method
from fairbench.protocol.encoding import Encoder
from fairbench.protocol.fitting import Rows, decide, is_randomised
from fairbench.writing import write_atomically

FORMAT = 1
DESCRIPTION, ESTIMATOR = "model.json", "estimator.pickle"


class Description(BaseModel):
    """All of a saved model but the estimator, as plain data."""

    format: int = FORMAT
    method: str
    dataset: str
    criterion: str
    strength: int | float | None
    nuisance: dict[str, Any]
    versions: dict[str, str]
    target: str
    labels: tuple[str, str]
    needs_group: bool
    accepts_sparse: bool
    protected: list[str]
    groups: list[str]
    cut: dict[str, list[float]]
    merge: dict[str, list[str]]
    recode: dict[str, dict[str, str]]
    missing: list[str]
    features: Schema
    encoder: Encoder

    @property
    def uses_group(self) -> bool:
        return self.needs_group or self.encoder.with_group

    @property
    def inputs(self) -> list[str]:
        numeric = [self.features.numeric[place] for place in self.encoder.columns]
        return list(dict.fromkeys([*numeric, *self.features.categories, *(self.protected if self.uses_group else [])]))


@dataclass(frozen=True)
class SavedModel:
    description: Description
    estimator: Any

    def save(self, path: str | PathLike[str]) -> None:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(DESCRIPTION, self.description.model_dump_json(indent=1))
            archive.writestr(ESTIMATOR, cloudpickle.dumps(self.estimator))
        write_atomically(Path(path), content.getvalue())

    def predict(self, frame: pd.DataFrame, *, seed: int = 0) -> pd.DataFrame:
        """The columns `decision` and, for a randomised method, `decision_probability`, on the frame's index."""
        decisions, notes = self.score_table(from_frame(frame), Layout(), seed)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return decisions.set_axis(frame.index)

    def score_table(self, table: Table, layout: Layout, seed: int) -> tuple[pd.DataFrame, list[str]]:
        """The decisions, and notes on values that are missing or unlike those in training."""
        about = self.description
        if seed < 0:
            raise InputError(f"--seed must not be negative, but is {seed}.")
        layout = layout.model_copy(update={"missing": [*about.missing, *layout.missing]})
        columns = Columns(table, layout, Reading(about.recode))
        columns.find_all(about.inputs, "the model needs it")
        # A blind model may have been read with a protected column that it never used.
        unused = [name for name in about.features.numeric if name not in about.inputs]
        numbers, codes = about.features.read(columns, np.ones(columns.n_rows, dtype=bool), skip=unused)
        groups, notes = self._groups(columns)
        notes += [*about.features.missing_notes(numbers, codes), *self._scale_notes(numbers)]
        for name, column in zip(about.features.categories, codes.T, strict=True):
            if (column < 0).any():
                unseen = columns.labels(name).take(column < 0).tally()
                notes.append(
                    f"{name} has values not seen in training, which count as none of its categories: {unseen}."
                )

        method = Method(build=repr, needs_group=about.needs_group, accepts_sparse=about.accepts_sparse)
        X = about.encoder.transform(Features(numbers, codes, groups, np.zeros(numbers.shape[1], dtype=bool)))
        probability = decide(method, self.estimator, Rows.for_method(method, X, groups))
        positive = np.random.default_rng(seed).random(len(probability)) < probability
        decisions = pd.DataFrame({"decision": np.take(about.labels, positive)})
        if is_randomised(self.estimator):
            decisions["decision_probability"] = probability
        return decisions, notes

    def _scale_notes(self, numbers: np.ndarray) -> Iterator[str]:
        """Numbers in another unit, such as percent for shares, would be scored without complaint."""
        encoder = self.description.encoder
        for place, centre, scale in zip(encoder.columns, encoder.centres, encoder.scales, strict=True):
            sizes = np.abs(numbers[np.abs(numbers[:, place]) > 0, place])
            trained = np.hypot(centre, scale)
            if centre and len(sizes) and (sizes.min() > 10 * trained or sizes.max() < trained / 25 < abs(centre) / 12):
                yield (
                    f"{self.description.features.numeric[place]} is typically {np.median(sizes):.3g} here, "
                    "but averaged "
                    f"{centre:.3g} in training. Check its unit."
                )

    def _groups(self, columns: Columns) -> tuple[np.ndarray, list[str]]:
        about = self.description
        if not about.uses_group:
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


def load_model(path: str | PathLike[str]) -> SavedModel:
    """Loading runs code from the file, as any pickle does. Load only a model whose maker you trust."""
    try:
        with zipfile.ZipFile(path) as archive:
            stored, pickled = json.loads(archive.read(DESCRIPTION)), archive.read(ESTIMATOR)
        description = Description.model_validate(stored) if stored["format"] <= FORMAT else None
    except (OSError, zipfile.BadZipFile, LookupError, ValueError, TypeError) as error:
        raise InputError(f"Cannot open {path} as a saved model: {error}") from None
    if description is None:
        raise InputError(f"{path} has format version {stored['format']}, and this fairbench reads up to {FORMAT}.")
    try:
        return SavedModel(description, pickle.loads(pickled))
    except Exception as error:
        made_with = listing(f"{name} {version}" for name, version in description.versions.items())
        raise InputError(
            f"Cannot load the estimator in {path} ({describe(error)}). It needs {description.method}, with {made_with}."
        ) from None
