"""The files of a source, whether it is a folder, a zip archive or a single file."""

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO

from handspan.errors import HandspanError
from handspan.labels import natural_order, tidy

MAX_ARCHIVE_FILES = 3_000_000  # KArSL as frames has 2 million
MAX_MEMBER_BYTES = 4 * 1024**3
MAX_EXPANSION = 250  # tables shrink about 10 times in an archive, and media not at all
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "__pycache__"}


@dataclass(frozen=True, slots=True)
class File:
    root: str  # the folder or archive
    inside: str
    zipped: bool = False

    @property
    def path(self) -> PurePosixPath:
        """Within the root, as its maker meant it."""
        name = self.inside
        if self.zipped:
            # Many tools write UTF-8 names without saying so, and Windows ones may use backslashes.
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
            name = name.replace("\\", "/")
        return PurePosixPath(name)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def __str__(self) -> str:
        return tidy(f"{Path(self.root).name}/{self.path}")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with (
                _archive(self.root).open(self.inside)
                if self.zipped
                else Path(self.root, self.inside).open("rb") as file
            ):
                yield file
        except OSError as error:
            raise HandspanError(f"The file cannot be read: {str(error.strerror or error).lower()}.") from error
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, KeyError) as error:
            raise HandspanError("The file is encrypted or damaged in its archive.") from error

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A real path. A name from an archive is never used as one, so it cannot point anywhere."""
        if not self.zipped:
            yield Path(self.root, self.inside)
            return
        with tempfile.TemporaryDirectory() as folder:
            with self.open() as member, Path(folder, "member").open("wb") as copy:
                shutil.copyfileobj(member, copy)
            yield Path(folder, "member")


def _archive(path: str) -> zipfile.ZipFile:
    return _opened(path, Path(path).stat().st_mtime_ns)


@lru_cache(maxsize=2)
def _opened(path: str, modified: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


def is_archive(source: Path) -> bool:
    return source.suffix.lower() == ".zip" and source.is_file()


def list_files(source: Path) -> list[File]:
    if not source.exists():
        raise HandspanError(f"{source} does not exist.")
    if is_archive(source):
        files = _archive_files(source)
    elif source.is_dir():
        files = list(_folder_files(source))
    else:
        return [File(str(source.parent), source.name)]
    return sorted(
        (f for f in files if not any(map(is_clutter, f.path.parts))), key=lambda f: natural_order(str(f.path))
    )


def is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def _folder_files(root: Path) -> Iterator[File]:
    visited = set()
    for folder, children, names in os.walk(root, followlinks=True):
        real = Path(folder).resolve()
        children[:] = [] if real in visited else [child for child in children if not is_clutter(child)]
        if real not in visited:
            visited.add(real)
            yield from (File(str(root), Path(folder, name).relative_to(root).as_posix()) for name in names)


def _archive_files(path: Path) -> list[File]:
    try:
        members = [member for member in _archive(str(path)).infolist() if not member.is_dir()]
    except (zipfile.BadZipFile, OSError) as error:
        raise HandspanError(f"{path.name} is not a zip archive, or is cut short.") from error
    check_archive_size(path, members)
    return [File(str(path), member.filename, zipped=True) for member in members]


def check_archive_size(path: Path, members: list[zipfile.ZipInfo]) -> None:
    """zipfile stops at each member's stated size, so checking the statement is enough."""
    if len(members) > MAX_ARCHIVE_FILES:
        raise HandspanError(f"{path.name} holds more than the limit of {MAX_ARCHIVE_FILES:,} files.")
    if sum(member.file_size for member in members) > MAX_EXPANSION * path.stat().st_size + 2**24:
        raise HandspanError(f"{path.name} unpacks to more than the limit of {MAX_EXPANSION} times its size.")
    if any(member.file_size > MAX_MEMBER_BYTES for member in members):
        raise HandspanError(f"{path.name} holds a file over the limit of {MAX_MEMBER_BYTES >> 30} GB; unpack it first.")
