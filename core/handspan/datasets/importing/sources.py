"""Everything that one import was given. Each format takes what it understands, and the rest is skipped."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveInt

from handspan.datasets.importing.files import MEDIA, File, list_files
from handspan.datasets.importing.report import UNKNOWN, ImportReport
from handspan.datasets.importing.sheets import SHEETS, Sheet, read_sheets
from handspan.errors import HandspanError
from handspan.landmarks import DEFAULT_TRACKER
from handspan.validation import Schema

_ARCHIVES = {".7z", ".001", ".rar", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zip"}


class Options(Schema):
    format: str | None = None
    layout: str | None = None  # such as "{signer}/{sign}.*"
    label: str | None = None  # this and the signer replace what the files say
    signer: str | None = None
    default_label: str | None = None  # this and the default signer count only where the files say nothing
    default_signer: str | None = None
    language: Literal["arabic", "english"] = "arabic"  # which of KArSL's labels
    aspect: float | None = Field(None, ge=0.1, le=10)  # width over height, where x and y are fractions of each
    keep_case: bool = False  # signs that differ only in letter case stay apart
    most_per_signer: PositiveInt | None = None
    dry_run: bool = False
    update: bool = False  # give samples that are there already the sign and signer that they have now
    restore: bool = False  # add deleted samples again
    tracker: str = DEFAULT_TRACKER
    jobs: int | None = None
    ray_address: str | None = None


class Sources:
    def __init__(self, paths: Sequence[Path], options: Options, report: ImportReport) -> None:
        self.paths, self.options, self.report = paths, options, report
        self.files: list[File] = []  # all of them; the next four hold only what no format has taken yet
        self.sheets: list[Sheet] = []
        self.media: list[File] = []
        self.others: list[File] = []
        self.unreadable: dict[File, str] = {}
        self.table_roots: set[str] = set()  # these are no class folders
        for path in dict.fromkeys(paths):
            if not path.exists():
                raise HandspanError(f"{path} does not exist.")
            with report.skipping(File.at(path)):
                self._add(path)

    def _add(self, source: Path) -> None:
        for file in list_files(source):
            try:
                if file.suffix == ".zip" and not file.zipped and "/" not in file.inside:  # in a folder of downloads
                    self._add(Path(file.root, file.inside))
                    continue
                self.files.append(file)
                if file.suffix in SHEETS:
                    self.sheets += read_sheets(file)
                else:
                    (self.media if file.suffix in MEDIA else self.others).append(file)
            except HandspanError as error:
                self.unreadable[file] = str(error)

    def identities(self) -> list[str]:
        """A repeat of this import has the same paths, or else, like a second upload, the same files."""
        ways = sorted(map(str, self.paths)), sorted((file.inside, file.size) for file in self.files)
        return [hashlib.sha256(ascii((way, self.options.most_per_signer)).encode()).hexdigest()[:16] for way in ways]

    def take_media(self, is_wanted: Callable[[File], object]) -> list[File]:
        taken = dict.fromkeys(filter(is_wanted, self.media))
        self.media = [file for file in self.media if file not in taken]
        return list(taken)

    def take_sheets(self, is_wanted: Callable[[Sheet], object]) -> list[Sheet]:
        taken = dict.fromkeys(filter(is_wanted, self.sheets))
        self.sheets = [sheet for sheet in self.sheets if sheet not in taken]
        return list(taken)

    def skip_the_rest(self) -> None:
        unknown = f"This is not in the {self.options.format} format." if self.options.format else UNKNOWN
        packed = "This archive is not opened; unpack it (7-Zip can), and import the folder."
        reasons = {file: packed if file.suffix in _ARCHIVES else unknown for file in self.media + self.others}
        for source in (*self.unreadable.items(), *((s, s.problem or unknown) for s in self.sheets), *reasons.items()):
            self.report.skip(*source)
