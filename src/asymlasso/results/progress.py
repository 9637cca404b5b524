"""Signs of life on standard error while slow work runs."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from asymlasso.results.text import plain_text

_PATIENCE = 2.0  # seconds before anything is shown, so that quick fits stay silent
_TICK = 0.5


def _in_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def status(text: str) -> Iterator[None]:
    """In a terminal, say what is going on and for how long. The line is erased at the end."""
    if not _in_terminal():
        yield
        return
    done = Event()

    def show() -> None:
        start, line, wait = time.monotonic(), "", _PATIENCE
        while not done.wait(wait):
            line, wait = f"{plain_text(text, 60)} [{time.monotonic() - start:.0f} s]", _TICK
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)

    thread = Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def resampling(resamples: Iterable[int]) -> Iterable[int]:
    """In a terminal, a progress bar over the resamples."""
    from tqdm import tqdm

    return tqdm(resamples, "resampling", leave=False, disable=not _in_terminal(), delay=_PATIENCE)
