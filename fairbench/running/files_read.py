"""The files that a plugin reads by itself, such as its settings. Its cells hold only while those stay the same."""

import hashlib
import os
import sys
import sysconfig
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairbench.support.errors import FitError

if TYPE_CHECKING:
    from fairbench.protocol.tuning import Assignment

NOT_ITS_OWN = ("/proc/", "/sys/", "/dev/", sysconfig.get_path("stdlib"))
OF_LIBRARIES = ("site-packages", "dist-packages", ".dist-info", ".egg-info")
# The plugin's fingerprint covers its modules, and ignores their comments. Tracebacks read them too.
READERS_OF_SOURCE = ("importlib._bootstrap_external", "_frozen_importlib_external", "zipimport", "tokenize", __name__)
KEEPS_A_MODEL = (
    "it reads a file, and decides alike when every training label is reversed. So it answers from a model that it has "
    "kept, which may have learnt from the test rows"
)

_read: dict[str, str] = {}
_written: set[str] = set()


@cache
def watch() -> None:
    """From now on, for the life of this process."""
    sys.addaudithook(_note)


def so_far() -> dict[str, str]:
    """Each file's checksum when it was first read. One that the plugin writes is its log or cache, and no input."""
    return {path: checksum for path, checksum in _read.items() if path not in _written}


def require_no_kept_model(assignment: "Assignment") -> None:
    """A file outlives its process, so a refit in a fresh one would not show it."""
    from fairbench.protocol.rehearsal import ignores_labels

    if ignores_labels(assignment) and any(_read.values()):
        raise FitError(KEEPS_A_MODEL)


def have_changed(files: Mapping[str, str]) -> bool:
    return any(_checksum(path) != checksum for path, checksum in files.items())


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or isinstance(arguments[0], int):
        return
    path, flags = os.fsdecode(arguments[0]), arguments[2]
    if path.startswith(NOT_ITS_OWN) or any(part in path for part in OF_LIBRARIES):
        return
    if flags & (os.O_WRONLY | os.O_RDWR):
        _written.add(path)
    elif path not in _read and sys._getframe(1).f_globals.get("__name__") not in READERS_OF_SOURCE:
        _read[path] = _checksum(path)


def _checksum(path: str) -> str:
    """Empty if there is no such file, since a plugin may fall back on defaults until there is."""
    if not (Path(path).is_file() and os.access(path, os.R_OK)):
        return ""
    with open(path, "rb") as stream:  # noqa: PTH123, as `_note` must see that this module opened it
        return hashlib.file_digest(stream, "sha256").hexdigest()[:24]
