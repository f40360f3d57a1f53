"""Compare fairness methods for binary classification under one protocol."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairbench.errors import FitError, InputError
from fairbench.plugins.method import Method, Setting
from fairbench.plugins.model import Model

if TYPE_CHECKING:
    from fairbench.api import Results, load_results, run, run_suite
    from fairbench.conformance import check
    from fairbench.kinds.processors import InProcessor, PostProcessor, PreProcessor
    from fairbench.kinds.training import Training
    from fairbench.saving.model import SavedModel, load_model

__all__ = [
    "FitError",
    "InProcessor",
    "InputError",
    "Method",
    "Model",
    "PostProcessor",
    "PreProcessor",
    "Results",
    "SavedModel",
    "Setting",
    "Training",
    "check",
    "load_model",
    "load_results",
    "run",
    "run_suite",
]

# Imported on first use, so that `--help` and plugins do not pay for pandas and scikit-learn.
_HOMES = {
    "Results": "api",
    "load_results": "api",
    "run": "api",
    "run_suite": "api",
    "check": "conformance",
    "InProcessor": "kinds.processors",
    "PostProcessor": "kinds.processors",
    "PreProcessor": "kinds.processors",
    "Training": "kinds.training",
    "SavedModel": "saving.model",
    "load_model": "saving.model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fairbench' has no attribute {name!r}")
    return getattr(import_module(f"fairbench.{_HOMES[name]}"), name)
