"""Everything that one import was given. Each format takes what it understands, and the rest is skipped."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

from handspan.datasets.importing.entries import Options, Skipped
from handspan.datasets.importing.files import MEDIA, File, list_files
from handspan.datasets.importing.sheets import SHEETS, Sheet, read_sheets
from handspan.errors import HandspanError

UNKNOWN = "This is not a picture, a video or a table of landmarks or files."
_ARCHIVES = {".7z", ".001", ".rar", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zip"}


class Sources:
    def __init__(self, paths: Sequence[Path], options: Options) -> None:
        self.paths, self.options = paths, options
        self.files: list[File] = []
        self.sheets: list[Sheet] = []
        self.media: list[File] = []
        self.others: list[File] = []
        self.unreadable: dict[File, str] = {}
        self.notes: list[str] = []  # what a format assumed, for the report
        self.table_roots: set[str] = set()  # these are no class folders
        self.layouts: list[str] = []
        for path in dict.fromkeys(paths):
            if not path.exists():
                raise HandspanError(f"{path} does not exist.")
            self._add(File(str(path.parent), path.name), path)

    def _add(self, file: File, source: Path | None = None) -> None:
        try:
            if source:
                for member in list_files(source):
                    is_download = member.suffix == ".zip" and not member.zipped and "/" not in member.inside
                    self._add(member, Path(member.root, member.inside) if is_download else None)
            elif file.suffix in SHEETS:
                self.sheets += read_sheets(file)
            else:
                (self.media if file.suffix in MEDIA else self.others).append(file)
        except HandspanError as error:
            self.unreadable[file] = str(error)
        self.files += [] if source else [file]

    def identities(self) -> list[str]:
        """A repeat of this import has the same paths, or else, like a second upload, the same files."""
        ways = sorted(map(str, self.paths)), sorted((file.inside, file.size) for file in self.files)
        return [hashlib.sha256(ascii((way, self.options.most_per_signer)).encode()).hexdigest()[:16] for way in ways]

    def take_media(self, is_wanted: Callable[[File], object]) -> list[File]:
        taken = dict.fromkeys(filter(is_wanted, self.media))
        self.media = [file for file in self.media if file not in taken]
        return list(taken)

    def left_over(self) -> list[Skipped]:
        unknown = f"This is not in the {self.options.format} format." if self.options.format else UNKNOWN
        packed = "This archive is not opened; unpack it (7-Zip can), and import the folder."
        return [
            *(Skipped(str(file), reason) for file, reason in self.unreadable.items()),
            *(Skipped(str(sheet), sheet.problem or unknown) for sheet in self.sheets),
            *(Skipped(str(file), packed if file.suffix in _ARCHIVES else unknown) for file in self.media + self.others),
        ]
