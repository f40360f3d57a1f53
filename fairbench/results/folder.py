"""A run folder: a manifest, and one small file for each finished cell."""

import gzip
import hashlib
import json
import zlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from fairbench.errors import InputError
from fairbench.protocol.outcome import Outcome
from fairbench.protocol.settings import Protocol
from fairbench.results.records import FORMAT, Entry, Manifest
from fairbench.writing import write_atomically

MANIFEST = "manifest.json"
PACK = "cells.jsonl.gz"


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()[:24]


def default_folder(protocol: Protocol) -> Path:
    words = [f"{protocol.repeats}-repeats", f"seed-{protocol.seed}", *["blind"] * protocol.blind]
    return Path("runs/local") / "-".join([*words, digest(protocol.model_dump())[:6]])


def suite_folder(suite: Path, protocols: list[Protocol]) -> Path:
    return Path("runs/local") / f"{suite.stem}-{digest([protocol.model_dump() for protocol in protocols])[:6]}"


class RunFolder:
    """Cells are named by everything that went into them, so runs can share a folder without harm."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def manifest(self) -> Manifest:
        file = self.path / MANIFEST
        if not file.is_file():
            raise InputError(f"{self.path} is not a run folder: it has no {MANIFEST}.")
        try:
            stored = json.loads(file.read_bytes())
            version = stored["format"]
            if version <= FORMAT:
                return Manifest.model_validate(stored)
        except (ValueError, LookupError, TypeError, OSError):
            raise InputError(
                f"{file} is damaged, or is not fairbench's. Move it away and repeat the run: finished cells are reused."
            ) from None
        raise InputError(
            f"{self.path} has format version {version}, and this fairbench reads up to {FORMAT}. Upgrade fairbench."
        )

    def register(self, planned: Manifest, find_outdated: Callable[[Manifest], list[Entry]]) -> list[Entry]:
        """Add a run's entries in place of those with the same names. Returns the outdated ones that it unlists."""
        if (self.path / PACK).exists():
            raise InputError(
                f"{self.path} is a packed run, which stays as published. Choose another --out, and pass both "
                "folders to leaderboard or report."
            )
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path / ".lock"):
                stored = self.manifest() if (self.path / MANIFEST).exists() else planned
                self._require_same_settings(stored, planned)
                outdated = find_outdated(stored)
                kept = [entry for entry in stored.entries if entry not in outdated]
                entries = list({(entry.board, entry.method): entry for entry in [*kept, *planned.entries]}.values())
                datasets = stored.datasets | planned.datasets
                merged = Manifest(protocol=planned.protocol, datasets=datasets, entries=entries)
                write_atomically(self.path / MANIFEST, merged.model_dump_json(indent=1))
        except OSError as error:
            raise InputError(f"Cannot write to {self.path}: {error.strerror}.") from None
        return outdated

    def _require_same_settings(self, old: Manifest, new: Manifest) -> None:
        shared = [(old.datasets[name], record) for name, record in new.datasets.items() if name in old.datasets]
        for before, now in [(old.protocol, new.protocol), *((a.protocol, b.protocol) for a, b in shared)]:
            if before != now:
                raise InputError(
                    f"{self.path} holds a run with other settings ({before.differences(now)}). Choose another --out."
                )

    def read(self, key: str) -> Outcome | None:
        """None for a cell that is missing or damaged, which running again mends."""
        try:
            text = self._cell_path(key).read_bytes()
        except OSError:
            text = b""
        return _decode(text, key) or _decode(self._packed.get(key, b""), key)

    def write(self, key: str, outcome: Outcome) -> None:
        if outcome.error and (rival := self.read(key)) and not rival.error:
            return  # another run finished this cell meanwhile
        write_atomically(self._cell_path(key), _encode(key, outcome))

    def write_packed(self, manifest: Manifest, cells: dict[str, Outcome]) -> None:
        lines = b"\n".join(_encode(key, outcome) for key, outcome in cells.items())
        write_atomically(self.path / PACK, gzip.compress(lines, mtime=0))
        write_atomically(self.path / MANIFEST, manifest.model_dump_json(indent=1))

    def _cell_path(self, key: str) -> Path:
        return self.path / "cells" / f"{key}.json"

    @cached_property
    def _packed(self) -> dict[str, bytes]:
        try:
            lines = gzip.decompress((self.path / PACK).read_bytes()).splitlines()
            return {json.loads(line)["key"]: line for line in lines}
        except (OSError, EOFError, zlib.error, ValueError, LookupError):
            return {}


def _encode(key: str, outcome: Outcome) -> bytes:
    content = outcome.model_dump(mode="json", exclude_defaults=True)
    cell = {"format": FORMAT, "key": key, "checksum": digest([key, content]), "outcome": content}
    return json.dumps(cell, separators=(",", ":")).encode()


def _decode(text: bytes, key: str) -> Outcome | None:
    try:
        cell = json.loads(text)
        intact = cell["format"] <= FORMAT and cell["checksum"] == digest([key, cell["outcome"]])
        return Outcome.model_validate(cell["outcome"]) if intact else None
    except (ValueError, LookupError, TypeError):
        return None
