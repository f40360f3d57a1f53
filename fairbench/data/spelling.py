"""What different spellings of one name or label have in common."""

import re
import unicodedata
from typing import Any

INVISIBLE = "\ufeff\u200b\u200e\u200f\u00ad\x1a"

_WHOLE = re.compile(r"([+-]?)0*(\d+)(?:[.,]0{1,2})?")
_INVISIBLE = dict.fromkeys(map(ord, INVISIBLE))


def tidy(cell: Any) -> str:
    """A cell as text, without stray spaces."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return " ".join(unicodedata.normalize("NFC", str(cell)).translate(_INVISIBLE).split())


def key(cell: Any) -> str:
    """What two spellings of one label share: "Male " and "male", or "1" and "1.0"."""
    text = unicodedata.normalize("NFKC", tidy(cell)).casefold()
    if text.startswith(("'=", "'+", "'-", "'@")):  # the mark that keeps a spreadsheet from running the text
        text = text[1:]
    whole = _WHOLE.fullmatch(text)
    return whole[1].strip("+") + whole[2] if whole else text
