"""Making users' text safe to show or to share."""

import hashlib
import json
import re
import shlex
import textwrap
from pathlib import PureWindowsPath

WIDTH = 100
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# What a spreadsheet would run, unless it is only a signed number or a lone sign.
FORMULA = r"^(\s*[=+\-@]|[\t\r])"
HARMLESS = r"^ *([+-]+|[+-] ?[$€£¥]?([\d.,' ]+([eE][+-]?\d+)?|inf) ?[%$€£¥]?) *$"
_ROOTED = r"(?:~[\w.-]*|\.\.|[A-Za-z]:|\\)?[\\/]"
_PATH_IN_PROSE = re.compile(
    rf"(?<=['\"]){_ROOTED}[^'\"\n]*[\\/](?=[^'\"\n]*['\"])|(?<![^\s(=]){_ROOTED}(?:[^\s\\/]+[\\/]+)+"
)


def printable(text: str) -> str:
    """Control characters from a user's file must not steer the terminal."""
    return _CONTROL.sub("\ufffd", text)


def wrap(text: str, indent: str = "", first: str | None = None) -> str:
    start = indent if first is None else first
    return textwrap.fill(text, WIDTH, initial_indent=start, subsequent_indent=indent, break_on_hyphens=False)


def never_a_formula(text: str) -> str:
    return f"'{text}" if re.match(FORMULA, text) and not re.match(HARMLESS, text) else text


def slug(*names: str) -> str:
    """A file name that is safe everywhere, and differs whenever the names do."""
    joined = "-".join(names)
    safe = re.sub(r"[^a-z0-9_]+", "-", joined.lower()).strip("-")[:80]
    return (
        safe if safe == joined else f"{safe}-{hashlib.sha256(json.dumps(names).encode()).hexdigest()[:6]}".lstrip("-")
    )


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
