"""The files of a source, whether it is a folder, a zip archive or a single file."""

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import IO

from handspan.errors import HandspanError
from handspan.labels import natural_order, tidy

MAX_ARCHIVE_FILES = 3_000_000  # KArSL as frames has 2 million
MAX_MEMBER_BYTES = 4 * 1024**3
MAX_EXPANSION = 250  # tables shrink about 10 times in an archive, and media not at all
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "__pycache__"}
_MAYBE_ANIMATED = {".gif", ".webp", ".avif", ".apng"}
PICTURES = {".jpg", ".jpeg", ".jfif", ".png", ".heic", ".heif", ".bmp", ".tif", ".tiff", ".jp2", ".ppm", ".pgm"}
_VIDEOS = ".mp4 .m4v .mov .webm .mkv .avi .mts .m2ts .ts .mpg .mpeg .ogv .flv .wmv .3gp .ivf .y4m"
MEDIA = {*PICTURES, *_MAYBE_ANIMATED, *_VIDEOS.split(), ".parquet", ".pose"}


@dataclass(frozen=True)
class File:
    root: str  # the folder or archive
    inside: str
    zipped: bool = False

    @classmethod
    def at(cls, path: Path) -> "File":
        return cls(str(path.parent), path.name)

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
    def root_name(self) -> str:
        return Path(self.root).stem if self.zipped else Path(self.root).name

    @cached_property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def is_still(self) -> bool:
        if self.suffix in _MAYBE_ANIMATED:
            from handspan.media import is_picture

            with suppress(HandspanError), self.on_disk() as path:
                return is_picture(path)
        return self.suffix in PICTURES

    @property
    def size(self) -> int:
        root = Path(self.root)
        with suppress(OSError):
            return _archive(root).getinfo(self.inside).file_size if self.zipped else (root / self.inside).stat().st_size
        return 0

    def __str__(self) -> str:
        return tidy(f"{Path(self.root).name}/{self.path}")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        root = Path(self.root)
        try:
            with _archive(root).open(self.inside) if self.zipped else (root / self.inside).open("rb") as file:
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


def _archive(path: Path) -> zipfile.ZipFile:
    return _opened(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=2)
def _opened(path: Path, modified: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


def list_files(source: Path) -> list[File]:
    if source.is_dir():
        files = list(_folder_files(source))
    elif source.suffix.lower() == ".zip":
        try:
            members = [member for member in _archive(source).infolist() if not member.is_dir()]
        except (zipfile.BadZipFile, OSError) as error:
            raise HandspanError("This is not a zip archive, or is cut short.") from error
        check_archive_size(source, members)
        files = [File(str(source), member.filename, zipped=True) for member in members]
    else:
        return [File.at(source)]
    wanted = (file for file in files if not any(map(is_clutter, file.path.parts)))
    return sorted(wanted, key=lambda file: natural_order(str(file.path)))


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


def check_archive_size(path: Path, members: list[zipfile.ZipInfo]) -> None:
    """zipfile stops at each member's stated size, so checking the statement is enough."""
    if len(members) > MAX_ARCHIVE_FILES:
        raise HandspanError(f"{path.name} holds more than the limit of {MAX_ARCHIVE_FILES:,} files.")
    if sum(member.file_size for member in members) > MAX_EXPANSION * path.stat().st_size + 2**24:
        raise HandspanError(f"{path.name} unpacks to more than the limit of {MAX_EXPANSION} times its size.")
    if any(member.file_size > MAX_MEMBER_BYTES for member in members):
        raise HandspanError(f"{path.name} holds a file over the limit of {MAX_MEMBER_BYTES >> 30} GB; unpack it first.")
