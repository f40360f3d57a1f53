"""Finding a card's files, and fetching those that are not bundled."""

import os
import sys
from pathlib import Path

import pooch

from fairbench.data.card import File
from fairbench.support.errors import InputError


class DownloadError(InputError):
    pass


def data_folder() -> Path:
    return Path(os.environ.get("FAIRBENCH_DATA") or pooch.os_cache("fairbench")).expanduser()


def locate(file: File) -> Path:
    path = data_folder() / file.name if file.url else Path(file.name).expanduser()
    if file.url and not path.exists():
        _download(file, path)
    elif not path.is_file():
        raise InputError(f"There is no file {path}.")
    elif file.sha256 and (found := pooch.file_hash(str(path))) != file.sha256.lower():
        # Left alone: the user may have put it there, and a download would overwrite it.
        raise InputError(
            f"{path} has the SHA-256 checksum {found}, but its card expects {file.sha256}. Remove or replace the file."
        )
    return path


def _download(file: File, path: Path) -> None:
    print(f"Downloading {file.url}", file=sys.stderr)
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(file.url, f"sha256:{file.sha256}", fname=path.name, path=path.parent, progressbar=True)
    except (OSError, ValueError) as error:
        mismatch = "hash" in str(error).lower() and not isinstance(error, OSError)
        cause = "what arrived has the wrong checksum" if mismatch else type(error).__name__
        raise DownloadError(
            f"Could not download {file.url} ({cause}). Nothing was kept. Fetch it another way and save it as "
            f"{path}, or set FAIRBENCH_DATA to a folder that holds it."
        ) from None
