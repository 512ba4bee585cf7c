"""Long work runs in a process of its own, which owns a folder and reports through it."""

import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from handspan.errors import HandspanError

_START_SECONDS = 30


def owner_lock(folder: Path) -> FileLock:
    """Held by the process at work in the folder. The system frees it when that process dies."""
    return FileLock(folder / "owner.lock")


def is_owned(folder: Path) -> bool:
    lock = owner_lock(folder)
    if not Path(lock.lock_file).exists():  # and asking leaves no trace in a folder that was never owned, or is gone
        return False
    # Asking takes the lock for a moment, so those who ask go in turn, or they would take each other for the owner.
    with FileLock(folder / "asking.lock", poll_interval=0.002):
        try:
            with lock.acquire(timeout=0):
                return False
        except Timeout:
            return True


def _detached() -> dict[str, Any]:
    """Options for a process that neither Ctrl+C nor closing the terminal ends."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}


def start_owner(module: str, folder: Path) -> None:
    """Run `python -m module folder` so that it outlives this process, and return once it has taken over."""
    if is_owned(folder):
        return
    with (folder / "log.txt").open("ab") as log:
        command = [sys.executable, "-P", "-m", module, str(folder)]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **_detached())
    threading.Thread(target=process.wait, daemon=True).start()
    deadline = time.monotonic() + _START_SECONDS
    while process.returncode is None and not is_owned(folder) and time.monotonic() < deadline:
        time.sleep(0.05)
    if process.returncode:
        raise HandspanError(f"The work could not start; {folder / 'log.txt'} says why.")
