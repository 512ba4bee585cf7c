"""An import: understand the sources, say what was understood, then store what the dataset lacks."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from handspan.datasets.importing.entries import Entry, Found, Options, Skipped
from handspan.datasets.importing.extraction import extract, media_record, needs_tracking
from handspan.datasets.importing.formats.google import with_sequences
from handspan.datasets.importing.plan import ImportReport, plan
from handspan.datasets.importing.repeats import Repeats
from handspan.datasets.importing.sources import Sources
from handspan.datasets.store import INFO, Dataset
from handspan.datasets.writer import DatasetWriter, writable_folder
from handspan.errors import HandspanError
from handspan.landmarks import Landmarks, checked_tracker
from handspan.workers import Crashed, run_tasks

EXTERNAL = "external"  # in a dataset's list of trackers: landmarks that arrived ready-made
_FEW_PICTURES = 20  # starting workers takes longer than reading this many
_CRASHED = "The file crashed the decoder."


def import_sources(
    sources: Iterable[str | Path],
    name: str,
    *,
    on_understood: Callable[[ImportReport], None] = lambda report: None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    **options: Any,
) -> ImportReport:
    """Add the sources to the dataset `name`, with these `Options`. A repeat passes over what it holds, and resumes."""
    folder = writable_folder(name)
    dataset = Dataset(folder) if (folder / INFO).exists() else None
    given = Sources([Path(source).expanduser().resolve() for source in sources], Options(**options))
    report = ImportReport(folder.name, notes=given.notes)
    entries = plan(given, dataset, report)
    work = _Import(entries, given.options, report, on_progress)
    on_understood(report)
    if given.options.dry_run:
        work.run(dataset, None)
    else:
        with DatasetWriter(name, entries[0].kind, keep_case=True) as writer, writer.importing(given.identities()):
            work.run(writer.dataset, writer)
    return report


class _Import:
    def __init__(
        self, entries: list[Entry], options: Options, report: ImportReport, on_progress: Callable[[int, int], None]
    ) -> None:
        self._entries, self._options, self._report, self._on_progress = entries, options, report, on_progress
        self._tracker, self._skipped_before = checked_tracker(options.tracker), len(report.skipped)

    def run(self, dataset: Dataset | None, writer: DatasetWriter | None) -> None:
        """With no writer, nothing is tracked or stored."""
        report, repeats = self._report, Repeats(dataset, self._options, self._report)
        rows = [entry for entry in self._entries if not entry.files]
        sequences = with_sequences([entry for entry in self._entries if entry.sequence], self._options.aspect)
        in_files = [entry for entry in self._entries if entry.files and not entry.sequence]
        ready = ((entry, entry.landmarks) for entry in self._new(chain(rows, sequences), repeats))
        new_files = self._new(in_files, repeats)
        tracked = self._tracked(new_files, len(in_files)) if writer else ((entry, None) for entry in new_files)
        for entry, result in chain(ready, tracked):
            if isinstance(result, Crashed | str):
                report.skipped.append(Skipped(entry.source, result if isinstance(result, str) else _CRASHED))
            elif result is not None and not result.has_hand.any():
                report.skipped.append(Skipped(entry.source, "No hand was found."))
            else:
                report.added += 1
                if writer and result:
                    self._store(entry, result, writer)
            self._advance()
        if not report.added + report.already_there + report.deleted:
            raise report.refusal()
        repeats.finish()

    def _new(self, found: Found, repeats: Repeats) -> Iterator[Entry]:
        for entry in found:
            try:
                if isinstance(entry, Skipped):
                    self._report.skipped.append(entry)
                elif repeats.is_new(entry):
                    yield entry
            except HandspanError as error:
                self._report.skipped.append(Skipped(entry.source, str(error)))
            self._advance()

    def _tracked(self, entries: Iterator[Entry], most: int) -> Iterator[tuple[Entry, Landmarks | str | Crashed]]:
        task, options = partial(extract, tracker=self._tracker), self._options
        if options.ray_address or most > (_FEW_PICTURES if self._entries[0].kind == "still" else 1):
            return run_tasks(task, entries, jobs=options.jobs, ray_address=options.ray_address)
        return ((entry, task(entry)) for entry in entries)

    def _store(self, entry: Entry, landmarks: Landmarks, writer: DatasetWriter) -> None:
        details = {name: getattr(entry, name) for name in ("take", "part", "source", "variant", "is_spelled", "aspect")}
        tracker = self._tracker if needs_tracking(entry) else EXTERNAL
        writer.add(landmarks, entry.label, entry.key, tracker, entry.signer, media=media_record(entry), **details)

    def _advance(self) -> None:
        report = self._report
        skipped = len(report.skipped) - self._skipped_before
        self._on_progress(report.added + report.already_there + report.deleted + skipped, len(self._entries))
