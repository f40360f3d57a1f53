"""Identifying the code of a plugin that declares no revision, and the libraries that any plugin reaches."""

import ast
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.abc import FileLoader, SourceLoader
from importlib.util import resolve_name

from fairbench.plugins.libraries import ALWAYS, distributions, is_installed, locate, version
from fairbench.store.keys import digest


def fingerprint(roots: Iterable[str]) -> tuple[str, dict[str, str], dict[str, str]]:
    """A digest of these modules' source with all that they import, the libraries' versions, and the modules' files.

    Imports are followed inside the roots' own packages, and into code that is not installed, where an edit
    changes no version. Libraries' versions are recorded, but are no part of the digest.
    """
    pending = list(roots)
    own = {name.split(".")[0] for name in pending} - set(ALWAYS)
    sources: dict[str, str] = {}
    libraries = set(ALWAYS)
    while pending:
        name = pending.pop()
        package = name.split(".")[0]
        if name in sources or package in sys.stdlib_module_names or package in ("fairbench", "__main__"):
            continue
        if is_installed(package):
            libraries.add(package)
            if package not in own:
                continue
        sources[name], imports = _read(name)
        pending += [*imports, name.rpartition(".")[0] or name]
    reached = [dist for package in sorted(libraries) for dist in distributions().get(package, ())]
    versions = {dist: version(dist) for dist in (*reached, "fairbench-suite")}
    sources = {name: text for name, text in sources.items() if text}
    return digest(sources), versions, {name: str(getattr(locate(name), "origin", "")) for name in sources}


@cache
def _read(name: str) -> tuple[str, list[str]]:
    """A digest of a module that ignores comments and layout, and the names that it imports."""
    spec = locate(name)
    if not (spec and spec.origin and isinstance(spec.loader, SourceLoader | FileLoader)):
        return "", []
    content = spec.loader.get_data(spec.origin)
    if not spec.origin.endswith(".py"):
        return digest(content.hex()), []
    tree = ast.parse(content)
    return digest(ast.unparse(tree)), list(_imports(tree, spec.parent or ""))


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package and package.split(".")):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
