"""Writing files so that nothing is lost: never a part of one, and never over what someone else wrote."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fairbench.support.errors import InputError, listing


def write_atomically(path: Path, content: str | bytes) -> None:
    """A reader sees the old content or the new. A replaced file keeps its mode, and a link stays a link."""
    target = path.resolve()
    scratch = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with scratch.open("wb") as stream:
                if target.exists():
                    shutil.copymode(target, scratch)  # first, so that private content is never open to others
                stream.write(_as_bytes(content))
                stream.flush()
                os.fsync(stream.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. What was saved before is intact.") from None


def require_free(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise InputError(f"{path} exists. Choose another --out, or replace it with --force.")


def write_folder(out: Path, files: Mapping[str, str | bytes], owner: str, force: bool) -> None:
    """Put `files` in place of those that the command `owner` wrote to this folder before, and touch no other.

    A ledger in the folder holds their checksums, so that a file which the user has edited counts as the user's.
    """
    ledger = out / f".fairbench-{owner}.json"
    before = _read_ledger(ledger)
    now = {name: [_checksum(_as_bytes(content))] for name, content in files.items()}
    # Listing both versions until the end lets an interrupted command be repeated.
    either = {name: [*before.get(name, []), *now.get(name, [])] for name in before | now}

    def ours(name: str) -> bool:
        path = out / name
        inside = path.resolve().is_relative_to(out.resolve())
        return inside and path.is_file() and _checksum(path.read_bytes()) in either[name]

    try:
        if not force and (foreign := [name for name in files if (out / name).exists() and not ours(name)]):
            raise InputError(
                f"{out} holds files that {owner} did not write, or that were edited since: {listing(foreign, most=5)}. "
                "Nothing was written. Choose another --out, or replace them with --force."
            )
        write_atomically(ledger, json.dumps(either))
        for name, content in files.items():
            write_atomically(out / name, content)
        for name in filter(ours, before.keys() - files.keys()):
            (out / name).unlink()
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from None
    write_atomically(ledger, json.dumps(now, indent=0))


def _read_ledger(path: Path) -> dict[str, list[str]]:
    with suppress(OSError, ValueError, AttributeError, TypeError):
        return {name: list(checksums) for name, checksums in json.loads(path.read_bytes()).items()}
    return {}


def _as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
