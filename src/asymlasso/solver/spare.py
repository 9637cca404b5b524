"""One fit makes dozens of large copies of X in turn. Each can take the last one's memory, which
the operating system would otherwise clear and map again."""

import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

_LARGE = 2**22  # entries: the C library recycles anything below these 32 MB by itself
_spare: deque[np.ndarray] = deque(maxlen=0)


@contextmanager
def recycling() -> Iterator[None]:
    """Within this, the memory of the last large matrix to be freed is kept for the next one."""
    global _spare
    _spare = deque(maxlen=1)
    try:
        yield
    finally:
        _spare = deque(maxlen=0)


def empty_matrix(rows: int, columns: int) -> np.ndarray:
    if (size := rows * columns) < _LARGE:
        return np.empty((rows, columns))
    room = np.empty(0)
    with suppress(IndexError):  # to test first would race with other threads
        room = _spare.pop()
    if len(room) < size:
        room = np.empty(size)
    owner = np.frombuffer(room.data)  # every view of the matrix keeps this alive
    weakref.finalize(owner, lambda: _spare.append(room))
    return owner[:size].reshape(rows, columns)
