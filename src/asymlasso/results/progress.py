"""Signs of life on standard error while slow work runs."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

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
        if done.wait(_PATIENCE):
            return
        from tqdm import tqdm

        with tqdm(
            desc=text, bar_format="{desc} [{n:.0f} s]", initial=_PATIENCE, leave=False
        ) as bar:
            while not done.wait(_TICK):
                bar.update(_TICK)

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
