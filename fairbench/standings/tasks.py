"""What the benchmark asks. docs/benchmark.md gives the reasons."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from fairbench.leaderboards.view import Against, Datasets, Sizes
from fairbench.measures import Criterion
from fairbench.plugins.references import short_name
from fairbench.support.errors import InputError, require_known
from fairbench.support.options import Option, split
from fairbench.support.text import slug

LARGE = ("acs-coverage", "acs-income", "acs-mobility")
MEDIUM = ("adult", "bank", "diabetes", "hmda", "kdd-census", "ufrgs")
SMALL = ("acs-poverty", "admissions", "crown-court", "default", "oulad")
# A data set needs four other rows for each that it trains on. brfss-heart's smallest groups need more than 2,000.
DATASETS = {2000: (*LARGE, *MEDIUM, *SMALL), 8000: (*LARGE, *MEDIUM, "brfss-heart"), 32000: (*LARGE, "brfss-heart")}
SPLITS = {2000: 10, 8000: 5, 32000: 5}
RARE_OUTCOMES = (
    *("admissions", "hmda", "brfss-heart", "bank", "default", "kdd-census"),
    *("acs-poverty", "acs-coverage", "acs-mobility"),
)
NO_FAVOURABLE_OUTCOME = ("acs-mobility",)
BUNDLED, QUICK_SPLITS = ("adult", "default"), 3
MOST_CANDIDATES = 32


entering = partial(Option, "Entering methods")
track_option = partial(Option, "The track")


@dataclass(frozen=True)
class Request:
    """What `benchmark` is asked, beside the track."""

    methods: Annotated[Any, entering("A,B", "Fit these, and show them in place: names or FILE.py:NAME.", split)] = None
    quick: Annotated[bool, entering("", "A preview on the bundled data sets and three splits.")] = False
    out: Annotated[Path | None, entering("DIR", "The run folder. If no methods are given, those in it are shown.")] = (
        None
    )
    verify: Annotated[Path | None, entering("DIR", "Refit a sample of a submission's cells. That runs its code.")] = (
        None
    )
    dataset: Datasets = ()
    train_rows: Sizes = ()
    against: Against = None

    def __post_init__(self) -> None:
        if self.verify and (self.methods or self.out):
            raise InputError("--verify takes its methods from its folder, so --methods and --out cannot go with it.")


@dataclass(frozen=True)
class Track:
    criterion: Annotated[str | Criterion, track_option("NAME", "Default: equalized_odds.")] = "equalized_odds"
    model: Annotated[str, track_option("NAME", "The base model. Default: logistic.")] = "logistic"
    blind: Annotated[bool, track_option("", "No model gets the group.")] = False
    scenario: Annotated[str | None, track_option("NAME=SHARE", "The training rows are spoiled in this way.")] = None

    @property
    def criterion_name(self) -> str:
        return short_name(self.criterion) if isinstance(self.criterion, str) else self.criterion.name

    @property
    def name(self) -> str:
        words = [self.criterion_name, short_name(self.model), "blind" if self.blind else "aware", self.scenario]
        return slug(*(word.replace("=", "-").replace(".", "_") for word in words if word))


@dataclass(frozen=True, order=True)
class Task:
    dataset: str
    train_rows: int
    splits: int

    @property
    def score(self) -> Literal["accuracy", "balanced_accuracy"]:
        return "balanced_accuracy" if self.dataset in RARE_OUTCOMES else "accuracy"


def tasks(track: Track, datasets: Sequence[str] = (), sizes: Sequence[int] = (), quick: bool = False) -> list[Task]:
    found = [Task(name, size, SPLITS[size]) for size, names in DATASETS.items() for name in names]
    if quick:
        found = [Task(name, min(DATASETS), QUICK_SPLITS) for name in BUNDLED]
    if (track.scenario or "").startswith("label-bias"):
        found = [task for task in found if task.dataset not in NO_FAVOURABLE_OUTCOME]
    if track.criterion == "worst_group":  # it is published on these only
        found = [task for task in found if task.score == "accuracy"]
    for name in datasets:
        require_known("data set of this benchmark track", name, sorted({task.dataset for task in found}))
    for size in sizes:
        require_known(
            "training size of the benchmark", str(size), dict.fromkeys(str(each.train_rows) for each in found)
        )
    found = [
        task
        for task in found
        if task.dataset in (datasets or [task.dataset]) and task.train_rows in (sizes or DATASETS)
    ]
    if not found:
        raise InputError("None of these data sets has the rows for these training sizes.")
    return sorted(found)
