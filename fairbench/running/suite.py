"""A suite file describes a whole experiment. The command line's options describe a suite of one."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from fairbench.data.card import Texts, expand
from fairbench.data.source import Source
from fairbench.plugins.model import combinations
from fairbench.plugins.references import anchored
from fairbench.protocol.settings import Protocol
from fairbench.store.records import MethodOptions
from fairbench.support.errors import InputError
from fairbench.support.options import Option, split
from fairbench.support.schema import Strict, read_toml

VARYING = ("train_rows", "scenario")


comparing = partial(Option, "What to compare")


def _parse_datasets(typed: Sequence[str]) -> list[str]:
    """A card's path may hold a comma."""
    lists = ([text] if text.endswith(".toml") and Path(text).is_file() else split([text]) for text in typed)
    return [name for names in lists for name in names]


class Experiment(Strict):
    datasets: Annotated[
        Texts,
        comparing("all|A,B|CARD.toml", "Data sets, by name or by the path of a card.", _parse_datasets, "dataset"),
    ] = []
    all_rows: Annotated[bool, comparing("", "Cross-fit on every row of a large data set.")] = False
    methods: Annotated[
        Texts,
        comparing("all|A,B", "The methods: names, FILE.py:NAME or MODULE:NAME. Default: all.", split),
        Field(min_length=1),
    ] = ["all"]
    criteria: Annotated[
        Texts,
        comparing(
            "NAME",
            "equalized_odds (default), fpr, fnr, demographic_parity, predictive_parity, worst_group or a plugin.",
            split,
            "criterion",
        ),
        Field(min_length=1),
    ] = ["equalized_odds"]
    models: Annotated[
        Texts,
        comparing("NAME", "The base model: logistic (default), boosting, mlp, forest or a plugin.", split, "model"),
        Field(min_length=1),
    ] = ["logistic"]
    metrics: Annotated[
        Texts, comparing("A,B", "Further figures to report: worst_calibration_error, abcc or plugins.", split)
    ] = []
    blind: Annotated[
        list[bool], comparing("", "Hide the protected columns from the features."), Field(min_length=1)
    ] = [False]
    protocol: Protocol = Protocol()
    variants: list[Protocol] = []  # the protocol at each training size and in each scenario, if it lists several
    method: dict[str, MethodOptions] = {}
    card: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _sort_the_protocol(cls, values: Any) -> Any:
        """Beside settings, [protocol] holds axes such as `blind`, and options that bear on how the data are read."""
        if not (isinstance(values, dict) and isinstance(values.get("protocol"), dict)):
            return values
        protocol = dict(values["protocol"])
        blind = protocol.pop("blind", values.get("blind", False))
        card = {
            key: protocol.pop(key)
            for key in ("person", "weights", "current_score", "reference", "also")
            if key in protocol
        }
        sorted_out = {"blind": blind if isinstance(blind, list) else [blind], "card": values.get("card", {}) | card}
        lists = {key: protocol.pop(key) for key in VARYING if isinstance(protocol.get(key), list | tuple)}
        if lists := {key: list(dict.fromkeys(each)) for key, each in lists.items() if each}:
            sorted_out["variants"] = [protocol | each for each in combinations(lists)]
        return values | {"protocol": protocol} | sorted_out

    @property
    def protocols(self) -> list[Protocol]:
        return self.variants or [self.protocol]

    def anchored_at(self, folder: Path) -> Self:
        """With the plugins' files found from this folder."""
        lists = {
            key: [anchored(name, folder) for name in getattr(self, key)]
            for key in ("methods", "criteria", "models", "metrics")
        }
        options = {
            anchored(name, folder): each.model_copy(update={"use": each.use and anchored(each.use, folder)})
            for name, each in self.method.items()
        }
        return self.model_copy(update={**lists, "method": options})


class _SuiteFile(Experiment):
    experiment: list[dict[str, Any]] = []


def read_suite(path: Path) -> list[tuple[Experiment, list[Source]]]:
    """Each [[experiment]] laid over the keys at the top of the file."""
    shared = {"protocol": {}, **read_toml(path)}
    suite = _SuiteFile.parse(shared, str(path))
    shared.pop("experiment", None)
    experiments = []
    for number, own in enumerate(suite.experiment or [{}], start=1):
        where = f"{path}, experiment {number}" if suite.experiment else str(path)
        experiment = Experiment.parse(_overlay(shared, own), where).anchored_at(path.parent)
        if not experiment.datasets:
            raise InputError(f'{where} names no data. Add a line such as: datasets = ["adult"]')
        sources = [
            Source.of_card(name, experiment.card, experiment.all_rows, path.parent)
            for name in expand(experiment.datasets)
        ]
        experiments.append((experiment, sources))
    return experiments


def _overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    nested = {
        key: _overlay(base[key], value)
        for key, value in changes.items()
        if isinstance(value, dict) and isinstance(base.get(key), dict)
    }
    return {**base, **changes, **nested}
