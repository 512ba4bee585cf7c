"""A collection: a list of signs, and the link by which people record them into a dataset.

It is one file in the dataset's folder, which no archive takes. It holds no name: those are in the samples alone.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from filelock import FileLock

from handspan import workspace
from handspan.datasets import Dataset, DatasetWriter, Kind
from handspan.datasets.store import INFO
from handspan.datasets.writer import writable_folder
from handspan.errors import HandspanError
from handspan.labels import Spellings, checked_label, has_dotless_i
from handspan.storage import read_json, write_json
from handspan.vocabulary import split_words

MAX_SIGNS, MAX_TAKES_PER_SIGN = 300, 10
_FILE = "collection.json"


def _secret() -> str:
    return secrets.token_urlsafe(16)


@dataclass
class Collection:
    folder: Path
    kind: Kind
    signs: list[str]
    takes_per_sign: int = 2
    gives_files: bool = False  # each contributor also gets their takes, for where the disk does not last
    is_open: bool = True
    # The last is the link's. Earlier ones take no recordings, but people can still withdraw by them.
    tokens: list[str] = field(default_factory=lambda: [_secret()])
    examples_secret: str = field(default_factory=_secret)  # what is recorded with it is shown to everyone
    accepted: list[str] = field(default_factory=list)  # flagged takes that the owner wants all the same
    model: str = ""  # the one that training publishes, and replaces the next time

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls(folder, **read_json(folder / _FILE))
        except TypeError as error:
            raise HandspanError(f"{folder / _FILE} is damaged.") from error

    @property
    def name(self) -> str:
        return self.folder.name

    def takes_recordings(self, token: str) -> bool:
        return self.is_open and token == self.tokens[-1]

    def replace_link(self) -> None:
        self.tokens.append(_secret())

    @contextmanager
    def changing(self) -> Iterator[Self]:
        """It as it is now, saved afterwards. Contributors also take turns by this."""
        if not (self.folder / _FILE).exists():
            raise HandspanError(f"{self.name} has been renamed or deleted.")
        with FileLock(self.folder / "collection.lock"):
            now = self.read(self.folder)
            before = asdict(now)
            yield now
            if asdict(now) != before:
                now.save()

    def save(self) -> None:
        write_json(self.folder / _FILE, {name: value for name, value in asdict(self).items() if name != "folder"})


def sign_list(text: str) -> list[str]:
    """From what was pasted: one to a line, or with commas between."""
    words = [*map(checked_label, split_words(text))] if text.strip() else []
    signs = list(dict.fromkeys(map(Spellings(keep_case=has_dotless_i(words)), words)))
    if not 2 <= len(signs) <= MAX_SIGNS:
        raise HandspanError(f"List from 2 to {MAX_SIGNS} signs, one to a line or with commas between them.")
    return signs


def create_collection(
    name: str, signs: str, kind: Kind, takes_per_sign: int = 2, gives_files: bool = False
) -> Collection:
    """In a new dataset, or in one that is there, whose kind it then takes."""
    folder = writable_folder(name)
    if (folder / _FILE).exists():
        raise HandspanError(f"There is already a class called {folder.name}; choose another name.")
    if not 1 <= takes_per_sign <= MAX_TAKES_PER_SIGN:
        raise HandspanError(f"Ask for 1 to {MAX_TAKES_PER_SIGN} takes of each sign.")
    kind = Dataset(folder).kind if (folder / INFO).exists() else kind
    collection = Collection(folder, kind, sign_list(signs), takes_per_sign, gives_files)
    with DatasetWriter(name, kind):
        collection.save()
    return collection


def collection_folders() -> list[Path]:
    return workspace.folders_holding(_FILE, workspace.datasets_folder())


def find_collection(token: str) -> Collection | None:
    for folder in collection_folders():
        with suppress(HandspanError):  # a damaged one must not close the others' links
            collection = Collection.read(folder)
            if any(secrets.compare_digest(token.encode(errors="replace"), own.encode()) for own in collection.tokens):
                return collection
    return None
