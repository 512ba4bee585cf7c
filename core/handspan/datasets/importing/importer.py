"""An import: understand the sources, say what was understood, then store what the dataset lacks."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.extraction import extract, media_record, needs_tracking
from handspan.datasets.importing.formats.google import with_sequences
from handspan.datasets.importing.plan import plan
from handspan.datasets.importing.repeats import Repeats
from handspan.datasets.importing.report import ImportReport
from handspan.datasets.importing.sources import Options, Sources
from handspan.datasets.store import INFO, Dataset
from handspan.datasets.writer import DatasetWriter, writable_folder
from handspan.landmarks import Landmarks, checked_tracker
from handspan.validation import validated
from handspan.workers import Crashed, run_tasks

EXTERNAL = "external"  # in a dataset's list of trackers: landmarks that arrived ready-made
_FEW = {"still": 20, "clip": 1}  # starting workers takes longer than tracking this many
_STORED = ("label", "key", "signer", "take", "part", "source", "variant", "is_spelled", "aspect")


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
    dataset, report = Dataset(folder) if (folder / INFO).exists() else None, ImportReport(folder.name)
    given = Sources([Path(source).expanduser().resolve() for source in sources], validated(Options, options), report)
    entries = plan(given, dataset)
    on_understood(report)
    skipped_in_plan = len(report.skipped)

    def advance() -> None:
        on_progress(report.accepted + len(report.skipped) - skipped_in_plan, len(entries))

    if given.options.dry_run:
        _add(entries, given, Repeats(dataset, given, advance), None)
    else:
        with DatasetWriter(name, entries[0].kind, keep_case=True) as writer, writer.importing(given.identities()):
            _add(entries, given, Repeats(writer.dataset, given, advance), writer)
    return report


def _add(entries: list[Entry], sources: Sources, repeats: Repeats, writer: DatasetWriter | None) -> None:
    """With no writer, nothing is tracked or stored."""
    options, report, tracker = sources.options, sources.report, checked_tracker(sources.options.tracker)
    rows = [entry for entry in entries if not entry.files]
    sequences = with_sequences([entry for entry in entries if entry.sequence], sources)
    files = [entry for entry in entries if entry.files and not entry.sequence]
    task = partial(extract, tracker=tracker)
    ready = ((entry, entry.landmarks) for entry in repeats.new(chain(rows, sequences)))
    tracked: Iterable[tuple[Entry, Landmarks | str | Crashed | None]]
    if writer and (options.ray_address or len(files) > _FEW[writer.kind]):
        tracked = run_tasks(task, repeats.new(files), jobs=options.jobs, ray_address=options.ray_address)
    else:
        tracked = ((entry, task(entry) if writer else None) for entry in repeats.new(files))
    for entry, result in chain(ready, tracked):
        if isinstance(result, Crashed | str):
            report.skip(entry.source, result if isinstance(result, str) else "The file crashed the decoder.")
        elif result is not None and not result.has_hand.any():
            report.skip(entry.source, "No hand was found.")
        else:
            report.added += 1
            if writer and result:
                details = {name: getattr(entry, name) for name in _STORED}
                tracked_by = tracker if needs_tracking(entry) else EXTERNAL
                writer.add(result, tracker=tracked_by, media=media_record(entry), **details)
        repeats.advance()
    if not report.accepted:
        raise report.refusal()
    repeats.finish()
