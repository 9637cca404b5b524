"""Finding the function that "module:name" names, and hashing the code that it can reach.

The hash covers the top-level statements that the function uses, directly or not, in its own
package, in asymlasso and in the study's folder. Comments, docstrings and layout do not count, and
nor does another function in the same file.
"""

import ast
import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from asymlasso.errors import InputError

HOME = "ASYMLASSO_STUDY"  # the variable in which the workflow names the Snakefile's folder
_DEFINITIONS = ast.FunctionDef, ast.ClassDef


def _folders() -> list[str]:
    return [os.getcwd(), os.path.abspath(os.environ.get(HOME, "."))]


def load(function: str) -> Callable[..., Any]:
    module, _, name = function.partition(":")
    if not module.startswith("asymlasso."):
        sys.path[:0] = [folder for folder in _folders() if folder not in sys.path]
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot load {function}: {error}") from None


@cache
def _source(module: str, installed: tuple[str, ...], *folders: str) -> Path | None:
    top, *parts = module.split(".")
    roots = [Path(folder, top) for folder in folders]
    if top in installed and (spec := find_spec(top)) and spec.origin:
        origin = Path(spec.origin)
        roots.append(origin.parent if origin.stem == "__init__" else origin.with_suffix(""))
    paths = (root.joinpath(*parts) for root in roots)
    files = (file for path in paths for file in (path / "__init__.py", path.with_suffix(".py")))
    return next(filter(Path.is_file, files), None)


@cache
def _statements(source: Path) -> list[tuple[str | None, str, list[Any]]]:
    """For each top-level statement: the name it defines, its text, and the names and imports in it.

    The name is None where the statement may act in some other way, so that it always counts.
    """

    def each() -> Iterator[tuple[str | None, ast.stmt]]:
        for node in ast.parse(source.read_bytes(), source).body:
            match node:
                case ast.ImportFrom(module, names, level) if names[0].name != "*":
                    for alias in names:
                        yield alias.asname or alias.name, ast.ImportFrom(module, [alias], level)
                case ast.Import(names):
                    for alias in names:
                        yield alias.asname or alias.name.split(".")[0], ast.Import([alias])
                case ast.FunctionDef(decorator_list=[]) | ast.ClassDef(decorator_list=[]):
                    yield node.name, node
                case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                    yield name, node
                case _ if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
                    yield None, node

    found = []
    for name, statement in each():
        nodes = list(ast.walk(statement))
        for node in nodes:
            if isinstance(node, _DEFINITIONS) and ast.get_docstring(node, clean=False) is not None:
                del node.body[0]
        uses = [n for n in nodes if isinstance(n, ast.Name | ast.Import | ast.ImportFrom)]
        found.append((name, ast.unparse(statement), uses))
    return found


def code_hash(function: str) -> str:
    return _code_hash(function, *_folders())


@cache
def _code_hash(function: str, *folders: str) -> str:
    start, _, name = function.partition(":")
    where = ("asymlasso", start.split(".")[0]), *folders
    if not _source(start, *where):
        raise InputError(f"cannot load {function}: there is no {start.replace('.', '/')}.py")
    todo, seen, texts = [(start, name)], set(), {}
    while todo:
        module, name = wanted = todo.pop()
        if wanted in seen or not (source := _source(module, *where)):
            continue
        seen.add(wanted)
        package = module if source.stem == "__init__" else module.rpartition(".")[0]
        for k, (defined, text, uses) in enumerate(_statements(source)):
            if (module, k) in texts or not (name in (defined, "*") or defined is None):
                continue
            texts[module, k] = text
            for node in uses:
                if isinstance(node, ast.Name):
                    todo.append((module, node.id))
                elif isinstance(node, ast.Import):
                    todo += [(alias.name, "*") for alias in node.names]
                else:
                    origin = resolve_name("." * node.level + (node.module or ""), package)
                    for alias in node.names:
                        inner = f"{origin}.{alias.name}"
                        todo.append(
                            (inner, "*") if _source(inner, *where) else (origin, alias.name)
                        )
    return hashlib.sha256("\n".join(texts[key] for key in sorted(texts)).encode()).hexdigest()
