"""Compare fairness methods for binary classification under one protocol."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Imported on first use, so that `--help` and plugins do not pay for pandas and scikit-learn.
_HOMES = {
    "api": ("Results", "load_results", "run", "run_suite"),
    "running.conformance": ("check",),
    "support.errors": ("FitError", "InputError"),
    "kinds.estimator": ("Solutions", "distinct"),
    "kinds.matrices": ("dense", "remembered", "share", "with_intercept"),
    "kinds.networks": ("NetworkTrained", "TorchPenalty", "forward"),
    "kinds.processors": ("InProcessor", "OnBaseModel", "PostProcessor", "PreProcessor"),
    "kinds.scorer": ("Part", "Scorer"),
    "kinds.training": ("Training",),
    "lending.audit": ("Audit", "audit"),
    "measures": ("Criterion", "Gap", "Rate", "Worst"),
    "plugins.method": ("Method", "Setting"),
    "plugins.model": ("Base", "Grid", "Model"),
    "saving.model": ("SavedModel", "load_model"),
    "standings.api": ("Benchmark", "benchmark"),
}

if TYPE_CHECKING:
    from fairbench.api import Results, load_results, run, run_suite
    from fairbench.kinds.estimator import Solutions, distinct
    from fairbench.kinds.matrices import dense, remembered, share, with_intercept
    from fairbench.kinds.networks import NetworkTrained, TorchPenalty, forward
    from fairbench.kinds.processors import InProcessor, OnBaseModel, PostProcessor, PreProcessor
    from fairbench.kinds.scorer import Part, Scorer
    from fairbench.kinds.training import Training
    from fairbench.lending.audit import Audit, audit
    from fairbench.measures import Criterion, Gap, Rate, Worst
    from fairbench.plugins.method import Method, Setting
    from fairbench.plugins.model import Base, Grid, Model
    from fairbench.running.conformance import check
    from fairbench.saving.model import SavedModel, load_model
    from fairbench.standings.api import Benchmark, benchmark
    from fairbench.support.errors import FitError, InputError
else:
    __all__ = sorted(name for names in _HOMES.values() for name in names)


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"fairbench.{home}"), name)
    raise AttributeError(f"module 'fairbench' has no attribute {name!r}")
