"""Long work runs in a process of its own, which owns a folder and reports through it."""

import subprocess
import sys
import threading
import time
from pathlib import Path

from filelock import FileLock, Timeout

from handspan.errors import HandspanError

_START_SECONDS = 30


def owner_lock(folder: Path) -> FileLock:
    """Held by the process at work in the folder. The system frees it when that process dies."""
    return FileLock(folder / "owner.lock")


def is_owned(folder: Path) -> bool:
    try:
        with owner_lock(folder).acquire(timeout=0):
            return False
    except Timeout:
        return True


def start_owner(module: str, folder: Path) -> None:
    """Run `python -m module folder` so that it outlives this process, and return once it has taken over."""
    if is_owned(folder):
        return
    with (folder / "log.txt").open("ab") as log:
        command = [sys.executable, "-P", "-m", module, str(folder)]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    threading.Thread(target=process.wait, daemon=True).start()
    deadline = time.monotonic() + _START_SECONDS
    while process.returncode is None and not is_owned(folder) and time.monotonic() < deadline:
        time.sleep(0.05)
    if process.returncode:
        raise HandspanError(f"The work could not start; {folder / 'log.txt'} says why.")
