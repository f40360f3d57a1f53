"""Making a click command from a function's own parameters, and from the records whose options it takes."""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import click

from fairbench.reports.output import printing
from fairbench.support.errors import InputError
from fairbench.support.options import Keyword, Option, options_of
from fairbench.support.text import printable

Force = Annotated[bool, printing("", "Replace files that are in the way.")]


@dataclass(frozen=True)
class Argument:
    """For `Annotated`. A list takes one or more."""

    metavar: str
    help: str


class Command(click.Command):
    """Its help lists the options under their headings. The function gets only those that were given."""

    def __init__(self, function: Callable[..., Any], keywords: Iterable[Keyword]) -> None:
        super().__init__(function.__name__, callback=self._call, help=function.__doc__)
        self._function, self._sections = function, dict[str, list[tuple[str, str]]]()
        hints = get_type_hints(function, include_extras=True)
        for name, parameter in inspect.signature(function).parameters.items():
            for mark in getattr(hints[name], "__metadata__", ()):
                if isinstance(mark, Argument):
                    self._add_argument(parameter, hints[name].__origin__, mark)
        for keyword in [*options_of(function), *keywords]:
            if keyword.option:
                self._add_option(keyword, keyword.option)

    def _add_argument(self, parameter: inspect.Parameter, kind: Any, mark: Argument) -> None:
        count, is_required = -1 if get_origin(kind) is list else 1, parameter.default is parameter.empty
        self.params.append(
            click.Argument([parameter.name], is_required, metavar=mark.metavar, nargs=count, type=_click_type(kind))
        )
        self._sections.setdefault("Arguments", []).append((mark.metavar, mark.help))

    def _add_option(self, keyword: Keyword, option: Option) -> None:
        spelling = option.spelling or f"--{keyword.name.replace('_', '-')}"
        own = inspect.signature(self._function).parameters.get(keyword.name)
        is_required = bool(own and own.default is own.empty)
        if not option.metavar:
            settings: dict[str, Any] = {"is_flag": True, "default": None}
        elif option.parse:
            settings = {"multiple": True, "callback": partial(_parsed, option.parse)}
        else:
            settings = {"type": _click_type(keyword.type), "required": is_required}
        self.params.append(click.Option([spelling, keyword.name], **settings))
        text = f"{option.help} Required." if is_required else option.help
        self._sections.setdefault(option.heading, []).append((f"{spelling} {option.metavar}".strip(), text))

    def _call(self, **values: Any) -> None:
        failed = self._function(**{name: value for name, value in values.items() if value is not None})
        raise click.exceptions.Exit(1 if failed else 0)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, lines in self._sections.items():
            with formatter.section(heading):
                formatter.write_dl(lines)


def command(*keywords: Keyword) -> Callable[[Callable[..., Any]], Command]:
    """The function takes these as `**given`, and returns true if something failed."""
    return partial(Command, keywords=keywords)


def _click_type(kind: Any) -> Any:
    kinds = get_args(kind) or (kind,)
    if Path in kinds:
        return click.Path(path_type=Path, readable=False)
    return next((each for each in (int, float) if each in kinds), str)


def _parsed(parse: Callable[..., Any], context: click.Context, option: click.Parameter, typed: tuple[str, ...]) -> Any:
    try:
        parsed = parse(typed) if typed else None
    except ValueError as error:
        raise InputError(f"{option.opts[0]} {error}.") from None
    return None if parsed == [] else parsed


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        print(printable(note), file=sys.stderr)


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        tell(["Stopped. Finished cells are saved; run again to resume."])
        raise click.exceptions.Exit(130) from None
