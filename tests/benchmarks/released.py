"""Running a script on the last release and on this checkout, one after the other."""

import compileall
import json
import os
import subprocess
import sys
import tarfile
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from fairbench.support.sandbox import ENVIRONMENT
from helpers import ROOT

RELEASE = "488085b"


@cache
def released_tree():
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder := Path(mkdtemp()), filter="data")
    for tree in (ROOT, folder):  # neither side may pay for compiling, where Python keeps no bytecode
        for part in ("fairbench", "methods"):
            compileall.compile_dir(tree / part, quiet=1)
    return folder


def environment_for(tree):
    paths = [tree, *(tree / part for part in ("methods", "datasets", "tests"))]
    return os.environ | ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(map(str, paths))}


def on_both(script, *arguments):
    """What the script prints as JSON: here, and on the release."""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return [
        json.loads(subprocess.check_output(command, cwd=tree, env=environment_for(tree)))
        for tree in (ROOT, released_tree())
    ]


def least_on_both(script, *arguments, rounds):
    """For a script that prints seconds. A busy machine only ever adds to them, so the least is the steadiest."""
    return np.min([on_both(script, *arguments) for _ in range(rounds)], axis=0)
