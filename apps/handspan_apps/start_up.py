"""Loading the large libraries without waiting for the garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_objects() -> Iterator[None]:
    """What is made in here lasts as long as the process, so searching it for garbage only costs time: for torch, a
    third of its import, and again at every full collection and at exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
