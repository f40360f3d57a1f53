"""The one LaTeX writer. Its tables fit an article's page, and all text passes through the escape."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from fairbench.reports.grid import Grid
from fairbench.reports.wording import Detailed, Numeral
from fairbench.support.advice import fact_of
from fairbench.support.text import printable

NEEDS = r"% Needs \usepackage{booktabs}"
BOLD = r"{\fontseries{b}\selectfont %s}"  # no wider than the plain face
# In points, for an article's page and its script size.
PAGE_WIDTH, PAGE_HEIGHT, COLUMN_GAP = 345, 545, 4
LINE, SMALL_LINE, EM, SMALL_EM = 8, 6, 8, 6.9
NOTE_LETTERS, CAPTION_LETTERS, FRAME = 88, 70, 50  # in a line of each; and the height of the rules and the header
TEXT_EMS, SMALL_EMS = 11, 13.5  # the longest lines of text in a cell
# Computer Modern's widths, rounded up. Other letters count as wide as a capital.
_WIDTHS = {0.3: "il.,:;'!fj", 0.34: " -", 0.4: "rst()I", 0.45: "cez", 0.5: "0123456789ago~?–/", 0.56: "bdhknpquvxyS"}
_EMS = {letter: width for width, letters in (_WIDTHS | {0.84: "m%", 1.03: "MW"}).items() for letter in letters}

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "`": r"\textasciigrave{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
}
_PDFLATEX_LETTER = re.compile("[ -~ßæÆøØœŒłŁ–—€£]|[A-Za-z][\u0300-\u0303\u0308\u030a\u030c\u0327]")


@lru_cache(maxsize=8192)
def escape_latex(text: str) -> str:
    def escape(character: str) -> str:
        known = _PDFLATEX_LETTER.fullmatch(unicodedata.normalize("NFD", character)) and ord(character) < 0x180
        if known or character in "–—€±×":
            return _LATEX.get(character, character)
        # pdfLaTeX stops at a letter that it has no font for. XeLaTeX and LuaLaTeX get the real one.
        return rf"\ifdefined\Umathchar{{}}{character}\else{{[U+{ord(character):04X}]}}\fi{{}}"

    escaped = "".join(map(escape, printable(" ".join(text.split())))).replace("--", "-{}-")
    return re.sub(r"(^| )''", r"\1``", escaped)


@dataclass(frozen=True)
class _Cell:
    lines: list[str]
    small: Sequence[str] = ()  # further lines in smaller type
    is_figure: bool = False
    is_bold: bool = False

    @classmethod
    def of(cls, text: str, is_bold: bool, is_stacked: bool) -> "_Cell":
        main, detail = (text.main, text.detail) if isinstance(text, Detailed) else (text, "")
        if isinstance(text, Numeral) and not is_stacked:
            return cls([text], [], True, is_bold)
        if isinstance(text, Numeral):
            return cls([main], [detail] if detail else [], True, is_bold)
        return cls(_wrapped(main, TEXT_EMS), _wrapped(detail, SMALL_EMS))

    @property
    def width(self) -> float:
        sized = [*((line, EM) for line in self.lines), *((line, SMALL_EM) for line in self.small)]
        return max((em * _ems(line.replace("-", "+") if self.is_figure else line) for line, em in sized), default=0)

    @property
    def height(self) -> int:
        return LINE * max(len(self.lines), 1) + SMALL_LINE * len(self.small)

    def set(self, align: str) -> str:
        escape = escape_figure if self.is_figure else escape_latex
        lines = [BOLD % escape(line) if self.is_bold else escape(line) for line in self.lines]
        stack = r"\\".join(lines) + "".join(rf"\\[-2pt]\tiny {escape(line)}" for line in self.small)
        return rf"\begin{{tabular}}[t]{{@{{}}{align}@{{}}}}{stack}\end{{tabular}}" if self.height > LINE else stack


@lru_cache(maxsize=8192)
def _ems(text: str) -> float:
    """A letter that pdfLaTeX lacks is printed as its code."""
    return sum(_EMS.get(letter, 0.79 if ord(letter) < 0x180 else 5) for letter in text)


@lru_cache(maxsize=8192)
def _wrapped(text: str, most_ems: float) -> list[str]:
    for letters in range(len(text), 1, -1):
        if max(map(_ems, lines := textwrap.wrap(text, letters)), default=0) <= most_ems:
            return lines
    return list(text)


def escape_figure(text: str) -> str:
    return re.sub(r"(?<![a-z])-(?=[\d.])", "$-$", escape_latex(text))


def _escape_prose(text: str) -> str:
    return re.sub(r"(?<=[ (])-(?=\d*\.\d)", "$-$", escape_latex(fact_of(text)))


def document(tables: Iterable[str]) -> str:
    return "\n\n".join([NEEDS, *tables])


def table(grid: Grid, subject: str, label: str) -> str:
    """Where room is short, intervals go under their figures. What still does not fit goes to a further table."""
    header = [_Cell(textwrap.wrap(title, 13, break_long_words=len(title) > 14)) for title in grid.header]
    for is_stacked in (False, True):
        lines = [
            [_Cell.of(text, (place, column) in grid.best, is_stacked) for column, text in enumerate(line)]
            for place, line in enumerate(grid.lines)
        ]
        widths = [max(cell.width for cell in column) + COLUMN_GAP for column in zip(header, *lines, strict=True)]
        if (spare := PAGE_WIDTH - sum(widths)) >= 0:
            break
    caption = ". ".join(filter(None, [subject, grid.title])).removesuffix(".")
    around = FRAME + 12 * math.ceil(len(caption) / CAPTION_LETTERS) + LINE * math.ceil(len(grid.note) / NOTE_LETTERS)
    padding = COLUMN_GAP / 2 + min(max(spare, 0) / (2 * len(widths)), 3)
    heights = [max(cell.height for cell in line) for line in lines]
    floats: list[str] = []
    for own in _runs(widths[grid.names :], PAGE_WIDTH + COLUMN_GAP - sum(widths[: grid.names])):
        columns = [*range(grid.names), *(grid.names + each for each in own)]
        aligns = ["l" if column < grid.names else "c" for column in columns]
        for page in _runs(heights, max(PAGE_HEIGHT - around, PAGE_HEIGHT / 4)):
            head, *body = (
                [line[column].set(align) for column, align in zip(columns, aligns, strict=True)]
                for line in (header, *(lines[place] for place in page))
            )
            title = f"{caption}, continued." if floats else f"{caption}."
            name = f"{label}-{len(floats) + 1}" if floats else label
            floats.append(floating(title, name, tabular("".join(aligns), head, body), grid.note, padding))
    return "\n\n".join(floats)


def _runs(sizes: Sequence[float], room: float) -> Iterator[range]:
    start = 0
    for end in range(1, len(sizes) + 1):
        if end == len(sizes) or sum(sizes[start : end + 1]) > room:
            yield range(start, end)
            start = end


def tabular(columns: str, header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    head, *body = (" & ".join(line) + r" \\" for line in (header, *lines))
    start = rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}"
    return "\n".join([start, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])


def floating(caption: str, label: str, body: str, note: str, padding: float = COLUMN_GAP / 2) -> str:
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            rf"\caption{{{_escape_prose(caption)}}}\label{{tab:{label}}}\smallskip",
            rf"\centering\scriptsize\setlength{{\tabcolsep}}{{{padding:.1f}pt}}",
            body,
            rf"\par\smallskip\parbox{{\linewidth}}{{\raggedright {_escape_prose(note)}}}",
            r"\end{table}",
        ]
    )
