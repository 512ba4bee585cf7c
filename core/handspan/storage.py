"""Atomic, versioned files: a reader sees the old content or the new, never a part."""

import json
import os
import time
import uuid
from pathlib import Path
from typing import Any

from handspan.errors import HandspanError

FORMAT = 2


def move_over(source: Path, target: Path) -> None:
    """Rename in one step. Windows refuses while a reader has either open, which is usually for a moment."""
    for pause in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 1):
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(pause)
    source.replace(target)


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        move_over(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: dict[str, Any]) -> None:
    text = json.dumps({"format": FORMAT, **content}, ensure_ascii=False, separators=(",", ":"))
    write_atomically(path, text.encode() + b"\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        is_newer = content.pop("format") > FORMAT
    except OSError as error:
        raise HandspanError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise HandspanError(f"{path} is damaged, or is not a Handspan file.") from error
    if is_newer:
        raise HandspanError(f"{path} was saved by a newer Handspan; upgrade to open it.")
    return content
