"""The `run` command."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from fairbench.api.keywords import EXPERIMENT, OUTPUT, RUN, RUN_SUITE
from fairbench.cli.declaring import command, resumable, tell
from fairbench.protocol.settings import Protocol
from fairbench.reports.output import Output
from fairbench.running.suite import VARYING, comparing
from fairbench.store.folder import default_folder
from fairbench.support.errors import InputError
from fairbench.support.options import among, options_of


@command(*RUN, *OUTPUT)
def run(
    data: Annotated[
        Path | None, comparing("FILE", "Your own CSV, Parquet, Excel, R, SPSS, SAS, Stata or ARFF file.")
    ] = None,
    suite: Annotated[Path | None, comparing("FILE.toml", "A file that describes the whole experiment.")] = None,
    out: Annotated[Path | None, comparing("DIR", "The run folder. Default: one under runs/local.")] = None,
    **given: Any,
) -> bool:
    """Tune and test methods, and print the leaderboard. Running again resumes."""
    from fairbench.api import runs

    output = Output(**among(given, OUTPUT))
    if suite and (others := ["data"] if data else list(among(given, EXPERIMENT))):
        option = others[0].replace("_", "-")
        raise InputError(f"A suite file describes the whole experiment, so --{option} cannot go with --suite.")
    with resumable():
        if suite:
            results = runs.run_suite(suite, out=out, **among(given, RUN_SUITE))
        else:
            settings = among(given, options_of(Protocol, without=VARYING))
            folder = out or default_folder(Protocol.parse(settings, "Options"))
            typed = shlex.join(["python", "-m", "fairbench", *sys.argv[1:]])
            results = runs.run(data, out=folder, command=typed, **among(given, RUN))
            if len(given.get("train_rows", ())) > 1:
                tell(f"The learning curve is in {path}" for path in results.plot_learning_curves(folder))
    print(results.render(**vars(output)))
    tell(f"Not run: {name}. {reason}" for name, reason in results.not_fetched.items())
    return results.failed
