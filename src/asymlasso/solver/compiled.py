"""How kernels are compiled, and where the machine code is kept."""

import hashlib
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import UserProvidedCacheLocator
from platformdirs import user_cache_dir

_SOURCE = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_KEY = hashlib.sha256(_SOURCE + f"{numba.__version__} {sys.version}".encode()).hexdigest()[:16]
CACHE = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("asymlasso"), _KEY)

# Sums may be reordered, which lets loops use SIMD. Infinity and NaN keep their meaning.
_njit: Any = partial(numba.njit, fastmath={"reassoc", "contract"}, error_model="numpy")
_inner = partial(_njit, no_cpython_wrapper=True, no_cfunc_wrapper=True)

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
routine: Decorator = _inner()  # called from compiled code only
kernel: Decorator = _inner(_nrt=False)  # the same, and allocates nothing
inline: Decorator = _inner(_nrt=False, forceinline=True)  # the same, and is never a call
# A routine that is pasted into its one caller. numba compiles all callees again at every level of
# calls, so one level less above much code saves seconds.
pasted: Decorator = _inner(inline="always")


class Locator(UserProvidedCacheLocator):
    """Keys the cache on all the solver's source: numba's own key misses an edited callee."""

    def get_cache_path(self) -> str:
        return str(CACHE)

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> "Locator":
        return cls(py_func, py_file)


def entry(function: Callable[..., Any]) -> Any:
    """A compiled function that Python calls: cached on disk, and free of the GIL."""
    config: Any = numba.config
    default, config.CACHE_LOCATOR_CLASSES = config.CACHE_LOCATOR_CLASSES, f"{__name__}.Locator"
    try:
        return _njit(cache=True, nogil=True, no_cfunc_wrapper=True)(function)
    finally:
        config.CACHE_LOCATOR_CLASSES = default
