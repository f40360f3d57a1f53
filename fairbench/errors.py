"""The two kinds of failure that users see, and the wording that they share."""

from collections.abc import Collection, Iterable


class InputError(ValueError):
    """Something that the user can mend. The command line prints the message alone and exits with 2."""


class FitError(RuntimeError):
    """A method found no valid solution."""


def listing(values: Iterable[object], most: int = 40) -> str:
    names = [str(value) for value in values]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def require_known(kind: str, value: str, valid: Collection[str]) -> None:
    if value not in valid:
        raise InputError(f"Unknown {kind} {value!r}. Choose from: {listing(valid)}.")


def describe(error: BaseException) -> str:
    """One line for a leaderboard."""
    message = " ".join(str(error).split())[:300]
    return message if isinstance(error, FitError) else f"{type(error).__name__}: {message}"
