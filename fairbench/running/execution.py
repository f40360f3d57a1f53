"""How to compute. Nothing here changes a figure."""

import sys
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Annotated

from fairbench.support.errors import InputError
from fairbench.support.options import Option
from fairbench.support.text import printable

computing = partial(Option, "Computing")


@dataclass(frozen=True)
class Execution:
    jobs: Annotated[int | None, computing("N", "Worker processes. Default: one for each core.")] = None
    time_limit: Annotated[float, computing("SECONDS", "For one method on one split. Default: 3600.")] = 3600.0
    scheduler: Annotated[str | None, computing("ADDRESS", "Compute on the Dask cluster with this scheduler.")] = None
    force: Annotated[bool, computing("", "Replace a manifest.json in the run folder that cannot be read.")] = False
    quiet: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"--jobs must be 1 or more, not {self.jobs}. Leave it out to use every core.")
        if not self.time_limit > 0:
            raise InputError(f"--time-limit must be a positive number of seconds, not {self.time_limit:g}.")
        if self.scheduler and not find_spec("distributed"):
            raise InputError("--scheduler needs Dask. Install fairbench with its extra: pip install '.[dask]'")

    def tell(self, message: str) -> None:
        if not self.quiet:
            print(printable(message), file=sys.stderr)
