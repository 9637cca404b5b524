"""Folds use the cores better than BLAS does, and results then do not depend on their number."""

import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from asymlasso.solver import recycling

T = TypeVar("T")
_controller = functools.cache(ThreadpoolController)
_lock, _limit, _users = threading.Lock(), ExitStack(), 0


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the first fit sets it and the last one lifts it.
    Memory is recycled for just as long."""
    global _users
    with _lock:
        _users += 1
        if _users == 1:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
            _limit.enter_context(recycling())
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _limit.close()


one_blas_thread = _one_blas_thread()  # a decorator


def each(function: Callable[[Any], T], items: Iterable[Any], jobs: int) -> list[T]:
    """map, on threads: the solver's kernels release the GIL."""
    if jobs == 1:
        return list(map(function, items))
    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(function, items))
