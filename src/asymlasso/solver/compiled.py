"""How kernels are compiled, and where the machine code is kept.

Python calls the `entry` points. Each is compiled when it is first needed, and kept in a file of its
own. The classes here build on numba's internals, which is why its version is bounded.
"""

import functools
import gc
import hashlib
import os
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from platformdirs import user_cache_dir

CACHE = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("asymlasso"))
_SOURCES = {path.stem: path.read_bytes() for path in Path(__file__).parent.glob("*.py")}


class _Unoptimised(JITCodeLibrary):
    """Code that is only ever linked into an entry point, and is optimised there. numba would
    optimise it and make machine code of it again at every level of calls."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Inner(Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing, target, _Unoptimised(target.codegen(), "inner"), *rest)


class _Outer(Compiler):
    def compile_extra(self, function: Any) -> Any:
        """Without the garbage collector, which would take a seventh of the time."""
        enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if enabled:
                gc.enable()


@functools.cache
def _with_imports(module: str) -> frozenset[str]:
    """A module of the solver, and the others that it depends on."""
    imported = re.findall(r"^from asymlasso\.solver\.(\w+)", _SOURCES[module].decode(), re.M)
    return frozenset([module]).union(*map(_with_imports, imported))


@functools.cache
def _announce() -> None:
    print("asymlasso: compiling the solver; each part of it is compiled once", file=sys.stderr)


class _Cache(NullCache):
    """A file for each entry point, signature, processor and version of the source that it uses.

    numba's own cache misses an edited callee, shares an unlocked index between processors, and
    fails on a damaged file or a folder that it cannot write to.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._module, self._name = function.__module__.rpartition(".")[2], function.__name__

    def _file(self, signature: Any, context: Any) -> Path:
        source = b"".join(_SOURCES[module] for module in sorted(_with_imports(self._module)))
        setting = signature, context.codegen().magic_tuple(), numba.__version__, sys.version
        key = hashlib.sha256(source + repr(setting).encode()).hexdigest()[:16]
        return CACHE / f"{self._module}.{self._name}-{key}.nbc"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = pickle.loads(self._file(signature, context).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            _announce()
            return None
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *stored)

    def save_overload(self, signature: Any, result: Any) -> None:
        unfinished = CACHE / uuid.uuid4().hex
        with suppress(OSError):  # the code still runs, and the next process compiles it again
            CACHE.mkdir(parents=True, exist_ok=True)
            try:
                unfinished.write_bytes(dumps(result._reduce()))
                unfinished.replace(self._file(signature, result.target_context))
            finally:
                unfinished.unlink(missing_ok=True)


# Sums may be reordered, which lets loops use SIMD. Infinity and NaN keep their meaning.
_njit: Any = functools.partial(
    numba.njit, fastmath={"reassoc", "contract"}, error_model="numpy", no_cfunc_wrapper=True
)
_inner = functools.partial(_njit, no_cpython_wrapper=True, pipeline_class=_Inner)

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
routine: Decorator = _inner(_nrt=True)  # called from compiled code only
# The same, but it allocates nothing and gets no array from a call. It then counts no references,
# which makes it quicker to compile and to run.
kernel: Decorator = _inner(_nrt=False)
inline: Decorator = _inner(_nrt=False, forceinline=True)  # the same, and is never a call


def entry(function: Callable[..., Any]) -> Any:
    """A compiled function that Python calls: cached on disk, and free of the GIL."""
    dispatcher = _njit(nogil=True, pipeline_class=_Outer)(function)
    dispatcher._cache = _Cache(function)
    return dispatcher
