"""Making users' text safe to show or to share."""

import re
import shlex
from pathlib import PureWindowsPath

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_ROOTED = r"(?:~[\w.-]*|\.\.|[A-Za-z]:|\\)?[\\/]"
_PATH_IN_PROSE = re.compile(
    rf"(?<=['\"]){_ROOTED}[^'\"\n]*[\\/](?=[^'\"\n]*['\"])|(?<![^\s(=]){_ROOTED}(?:[^\s\\/]+[\\/]+)+"
)


def printable(text: str) -> str:
    """Control characters from a user's file must not steer the terminal."""
    return _CONTROL.sub("\ufffd", text)


def file_name(path: str) -> str:
    """The last part of a path from any system."""
    return PureWindowsPath(path).name


def without_folders(text: str) -> str:
    """A message or a Python call, with each path that leads out of the working folder cut to its file name."""
    return _PATH_IN_PROSE.sub("", text)


def command_without_folders(command: str) -> str:
    if not command.startswith("python -m fairbench"):
        return without_folders(command)

    def shorten(word: str) -> str:
        return re.sub(rf"(^|^--[\w-]+=|,){_ROOTED}(?:[^,]*[\\/](?=[^,]))?(?=[^,])", r"\1", word)

    try:
        return shlex.join(map(shorten, shlex.split(command)))
    except ValueError:
        return without_folders(command)
