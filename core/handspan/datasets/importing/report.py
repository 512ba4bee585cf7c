"""What an import understood, added and skipped."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from handspan.errors import HandspanError

UNKNOWN = "This is not a picture, a video or a table of landmarks or files."


class Skipped(NamedTuple):
    source: str
    reason: str


class Refusal(HandspanError):
    """Nothing was stored. It has every file that failed, or the layouts to choose from and what each finds."""

    def __init__(self, message: str, skipped: Sequence[Skipped] = (), layouts: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.skipped, self.layouts = skipped, layouts or {}


@dataclass
class ImportReport:
    name: str
    formats: list[str] = field(default_factory=list)
    layouts: list[str] = field(default_factory=list)
    signs: dict[str, int] = field(default_factory=dict)  # these two count what the sources hold
    signers: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    added: int = 0  # in a dry run, at most
    already_there: int = 0
    deleted: int = 0  # left out, since they were deleted from the dataset
    changes: list[dict[str, Any]] = field(default_factory=list)  # "field", "stored", "found", "samples", "applied"
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def accepted(self) -> int:
        return self.added + self.already_there + self.deleted

    def skip(self, source: object, reason: object) -> None:
        self.skipped.append(Skipped(str(source), str(reason)))

    @contextmanager
    def skipping(self, source: object) -> Iterator[None]:
        """A HandspanError skips all of `source`, in place of any parts of it that were skipped before."""
        before = len(self.skipped)
        try:
            yield
        except HandspanError as error:
            self.skipped[before:] = [Skipped(str(source), str(error))]

    def refusal(self) -> Refusal:
        if not self.skipped:
            return Refusal("There is nothing to import: the source holds no files.")
        counts = Counter(reason for _, reason in self.skipped)
        source, reason = max(self.skipped, key=lambda skip: (skip.reason != UNKNOWN, counts[skip.reason]))
        return Refusal(f"Nothing could be imported. {source}: {reason}", self.skipped)
