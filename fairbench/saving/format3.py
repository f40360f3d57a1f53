"""Reading the models of formats 2 and 3, in which a rule without `needs_group` was given zeros for groups."""

from functools import partial
from typing import Any

import numpy as np

from fairbench.kinds.estimator import FairClassifier
from fairbench.kinds.foreign import Foreign
from fairbench.plugins.pickling import is_own


def deciding_as_saved(estimator: Any) -> Any:
    """A rule that read those zeros was tested with them. Any other rule never looks."""
    inner = estimator.estimator if isinstance(estimator, Foreign) else estimator
    if isinstance(inner, FairClassifier) and not is_own(type(inner).__module__):
        inner.__dict__.update(_withheld_groups=partial(np.zeros, dtype=int))
    return estimator
