"""Plugins that are not installed, and are named as MODULE:NAME or FILE.py:NAME."""

import ast
import hashlib
import re
import sys
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import EntryPoint
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from typing import Any

from fairbench.support.errors import InputError
from fairbench.support.text import file_name


def is_reference(name: str) -> bool:
    return bool(re.fullmatch(r"(.+\.py|[\w.]+):[\w.]+", name))


def file_of(name: str) -> Path | None:
    where = name.rpartition(":")[0]
    return Path(where).expanduser() if is_reference(name) and where.endswith(".py") else None


def short_name(name: str) -> str:
    """What tables call it: without folders, which are nobody else's business."""
    return file_name(name) if file_of(name) else name


def anchored(name: str, folder: Path) -> str:
    """With a file's whole path, so that it is found from any other folder."""
    if name.endswith(".py") and (folder / name).is_file():
        raise InputError(f"Say what to take from {name}, as in {name}:METHOD.")
    file = file_of(name)
    return f"{(folder / file).resolve()}:{name.rpartition(':')[2]}" if file else name


def source_of(name: str) -> bytes | None:
    file = file_of(name)
    try:
        return file.read_bytes() if file else None
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None


class _GivenSource(SourceLoader):
    def __init__(self, file: Path, source: bytes) -> None:
        self._file, self._source = file, source

    def get_filename(self, fullname: str) -> str:
        return str(self._file)

    def get_data(self, path: str) -> bytes:
        return self._source


class _Beside(MetaPathFinder):
    """Finds the modules beside a file ahead of any in the working folder. They hide no library."""

    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        installed = [each for each in sys.path if each.endswith(("site-packages", "dist-packages"))]
        if path or name in sys.stdlib_module_names or PathFinder.find_spec(name, installed):
            return None
        spec = PathFinder.find_spec(name, [self._folder])
        return spec if spec and spec.loader else None  # a plain folder is no module


def entry_point(name: str, source: bytes | None) -> EntryPoint:
    file, attribute = file_of(name), name.rpartition(":")[2]
    value = f"{_run(file, source or source_of(name) or b'')}:{attribute}" if file else name
    return EntryPoint(short_name(name), value, "")


def _run(file: Path, source: bytes) -> str:
    """The module is named after its content, so it shadows no other, and is the same wherever the file lies."""
    name = f"file_{hashlib.sha256(ast.unparse(ast.parse(source, file.name)).encode()).hexdigest()[:16]}"
    if name not in sys.modules:
        if str(file.parent) not in sys.path:
            sys.path.append(str(file.parent))  # for processes that it starts
        sys.meta_path.insert(0, _Beside(file.parent))
        loader = _GivenSource(file, source)
        spec = spec_from_loader(name, loader)
        assert spec
        sys.modules[name] = module_from_spec(spec)
        try:
            loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return name
