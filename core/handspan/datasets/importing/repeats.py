"""Telling new samples from duplicates, from deleted ones, and from stored ones that may now be labelled otherwise."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from handspan.datasets.edits import correct
from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.sources import Sources
from handspan.datasets.store import Dataset
from handspan.errors import HandspanError


class Repeats:
    def __init__(self, dataset: Dataset | None, sources: Sources, advance: Callable[[], None]) -> None:
        self._dataset, self._options, self._report, self.advance = dataset, sources.options, sources.report, advance
        self._stored = {sample.key: sample for sample in dataset.samples} if dataset else {}
        self._removed = dataset.removed_keys if dataset and not sources.options.restore else set()
        self._seen: dict[str, tuple[str, str]] = {}  # the source and label of each key
        self._copies = Counter[str]()
        self._changes: Counter[tuple[str, Any, Any]] = Counter()
        self._corrections: dict[int, dict[str, Any]] = defaultdict(dict)
        # An aspect can only come from the user, who has thereby asked for it.
        self._corrected = {"aspect", "label", "signer"} if sources.options.update else {"aspect"}

    def new(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Those to add, each with its key. The report accounts for the others."""
        for entry in entries:
            with self._report.skipping(entry.source):
                if self._is_new(entry):
                    yield entry
            self.advance()

    def _is_new(self, entry: Entry) -> bool:
        self._identify(entry)
        if sample := self._stored.get(entry.key) or self._stored.get(entry.old_key):
            self._report.already_there += 1
            aspect = entry.aspect if self._options.aspect and sample.key == entry.key else None
            for name, value in {"label": entry.label, "signer": entry.signer, "aspect": aspect}.items():
                if value and value != getattr(sample, name):
                    self._changes[name, getattr(sample, name), value] += 1
                    if name in self._corrected:
                        self._corrections[sample.id][name] = value
            return False
        is_deleted = entry.key in self._removed or entry.old_key in self._removed
        self._report.deleted += is_deleted
        return not is_deleted

    def _identify(self, entry: Entry) -> None:
        entry.key = content = entry.key or entry.digest()
        source, label = self._seen.get(entry.key, ("", entry.label))
        if label != entry.label and entry.is_listed and entry.files and entry.kind == "clip":  # words may share a sign
            entry.key = entry.digest(entry.label)
        if entry.key in self._seen:
            conflict = f", which is labelled {label}" if label != entry.label else ""
            raise HandspanError(f"This is an exact duplicate of {source}{conflict}.")
        self._seen[entry.key] = entry.source, entry.label
        self._copies[entry.take if entry.sequence else content] += 1

    def finish(self) -> None:
        """Report what has changed, and apply what was asked for, as one edit that can be undone."""
        if copies := self._copies.total() - len(self._copies):
            self._report.notes.append(f"Clips with the same content as another, under another sign or id: {copies:,}.")
        self._report.changes = [
            {"field": name, "stored": stored, "found": found, "samples": count, "applied": name in self._corrected}
            for (name, stored, found), count in self._changes.items()
        ]
        if self._dataset and self._corrections and not self._options.dry_run:
            correct(self._dataset, self._corrections)
