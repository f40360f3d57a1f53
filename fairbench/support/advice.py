"""Messages that carry their advice apart. A paper or a page shows the fact alone, as it has no command line."""

from collections.abc import Iterable
from typing import Self


class Advised(str):
    """It reads as the fact, followed by the advice."""

    fact: str

    def __new__(cls, fact: str, advice: str, between: str = " ") -> Self:
        self = super().__new__(cls, f"{fact}{between}{advice}")
        self.fact = fact
        return self

    def __getnewargs__(self) -> tuple[str, str, str]:  # type: ignore[override]
        return self.fact, self[len(self.fact) :], ""


def fact_of(message: str) -> str:
    return message.fact if isinstance(message, Advised) else message


def facts_of(messages: Iterable[str]) -> str:
    return " ".join(map(fact_of, messages))


def after(start: str, message: str) -> str:
    """The message with a start before it."""
    return Advised(start + fact_of(message), message[len(fact_of(message)) :], between="")
