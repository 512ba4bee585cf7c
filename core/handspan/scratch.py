"""Large results are made out of sight and then given their name, so a kill or a full disk leaves no broken one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import psutil

from handspan.storage import move_over

_PREFIX = ".handspan-scratch-"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A process that is killed outright cannot remove its folder, so the next one does."""
    parent.mkdir(parents=True, exist_ok=True)
    for left in parent.glob(f"{_PREFIX}[0-9]*"):
        if not psutil.pid_exists(int(left.name.removeprefix(_PREFIX).partition("-")[0])):
            shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=parent, prefix=f"{_PREFIX}{os.getpid()}-") as folder:
        yield Path(folder)


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """A file that appears at `path` only when it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    nameless = None
    with suppress(AttributeError, OSError):  # only on Linux, where even a kill then leaves nothing
        nameless = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
    if nameless is None:
        with scratch_folder(path.parent) as scratch:
            with (scratch / path.name).open("wb") as file:
                yield file
            move_over(scratch / path.name, path)
        return
    with os.fdopen(nameless, "wb") as file:
        yield file
        file.flush()
        os.fsync(nameless)
        # A descriptor makes this the call that follows the link; the absolute path then ignores it.
        os.link(f"/proc/self/fd/{nameless}", path, src_dir_fd=nameless)
