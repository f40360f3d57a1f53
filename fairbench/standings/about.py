"""What the site says of each built-in method. scripts/update_readme.py takes it from docs/methods.md."""

import json
from dataclasses import dataclass, field
from functools import cache

from fairbench.standings.scores import PUBLISHED

DESCRIPTIONS = PUBLISHED.parent / "methods.json"


@dataclass(frozen=True)
class About:
    summary: str = ""
    citation: str = ""
    bibtex: str = ""
    needs_group: bool = False
    sections: dict[str, str] = field(default_factory=dict)  # by their headings


@cache
def described() -> dict[str, About]:
    return {name: About(**each) for name, each in json.loads(DESCRIPTIONS.read_bytes()).items()}
