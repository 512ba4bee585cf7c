import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from handspan.datasets.importing.entries import TRACKED_CLIPS, Entry, Skipped
from handspan.datasets.importing.extraction import extract, media_record
from handspan.datasets.importing.files import File
from handspan.datasets.importing.layouts import Hints, read_source
from handspan.datasets.importing.sequences import read_sequences
from handspan.datasets.importing.tracked_clips import in_picture_heights
from handspan.datasets.store import INFO, Dataset, Kind
from handspan.datasets.writer import DatasetWriter, writable_folder
from handspan.errors import HandspanError
from handspan.labels import checked_label, identity
from handspan.landmarks import DEFAULT_TRACKER, Landmarks, checked_tracker
from handspan.workers import Crashed, run_tasks

# In a dataset's list of trackers: landmarks that arrived ready-made.
EXTERNAL = "external"
# Starting workers takes longer than reading this many pictures.
_FEW_PICTURES = 20


@dataclass
class ImportReport:
    name: str
    added: int = 0
    already_there: int = 0
    skipped: list[Skipped] = field(default_factory=list)


def import_sources(
    sources: Iterable[str | Path],
    name: str,
    *,
    tracker: str = DEFAULT_TRACKER,
    signer: str | None = None,
    label: str | None = None,
    language: str = "arabic",
    aspect: float = 1,
    most_per_signer: int | None = None,
    jobs: int | None = None,
    ray_address: str | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> ImportReport:
    """Add the sources to the dataset `name`. What it already holds is passed over, so a repeat resumes."""
    folder = writable_folder(name)
    tracker = checked_tracker(tracker)
    report = ImportReport(folder.name)
    entries: list[Entry] = []
    for source in sources:
        for found in read_source(Path(source).expanduser().resolve(), Hints(language, aspect)):
            if isinstance(found, Skipped):
                report.skipped.append(found)
            else:
                entries.append(
                    replace(found, signer=signer or found.signer, label=label or found.label)
                    if signer or label
                    else found
                )
    if not entries:
        raise _nothing_imported(report)
    if most_per_signer:
        entries = _thinned(entries, most_per_signer)
    is_new = not (folder / INFO).exists()
    kind: Kind = Counter(entry.kind for entry in entries).most_common(1)[0][0]
    with DatasetWriter(name, kind) as writer:
        writer.mark_importing(True)
        job = _Import(writer, report, tracker, lambda done: on_progress(done, len(entries)))
        job.run(entries, jobs, ray_address)
        writer.mark_importing(False)
    if not report.added and not report.already_there:
        if is_new and not len(Dataset(folder)):
            (folder / INFO).unlink()
        raise _nothing_imported(report)
    return report


def _nothing_imported(report: ImportReport) -> HandspanError:
    if not report.skipped:
        return HandspanError("There is nothing to import: the source holds no files.")
    reason = Counter(reason for _, reason in report.skipped).most_common(1)[0][0]
    source = next(skipped.source for skipped in report.skipped if skipped.reason == reason)
    return HandspanError(f"Nothing could be imported. {source}: {reason}")


def _thinned(entries: Sequence[Entry], most: int) -> list[Entry]:
    """At most `most` of each signer's samples of each sign, evenly spaced."""
    groups: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[identity(entry.signer), identity(entry.label)].append(entry)
    return [
        group[step * len(group) // min(most, len(group))]
        for group in groups.values()
        for step in range(min(most, len(group)))
    ]


def _key(entry: Entry) -> str:
    digest = hashlib.sha256((repr(entry.span) + entry.sequence).encode())
    if entry.landmarks is not None:
        digest.update(entry.landmarks.points.tobytes())
    for file in entry.files:
        with file.open() as content:
            while chunk := content.read(2**20):
                digest.update(chunk)
    return digest.hexdigest()[:20]


def _extract_keyed(keyed: tuple[str, Entry], tracker: str) -> Landmarks | str:
    return extract(keyed[1], tracker)


class _Import:
    def __init__(self, writer: DatasetWriter, report: ImportReport, tracker: str, on_done: Callable[[int], None]):
        self._writer, self._report, self._tracker, self._on_done = writer, report, tracker, on_done
        self._seen: dict[str, Entry] = {}
        self._done = 0

    def run(self, entries: Sequence[Entry], jobs: int | None, ray_address: str | None) -> None:
        for key, entry in self._new(entry for entry in entries if entry.landmarks is not None):
            assert entry.landmarks is not None
            self._store(key, entry, entry.landmarks)
        for key, entry in self._new(self._sequences(entry for entry in entries if entry.sequence)):
            assert entry.landmarks is not None
            self._store(key, entry, in_picture_heights(entry.landmarks))
        in_files = [entry for entry in entries if entry.landmarks is None and not entry.sequence]
        task = partial(_extract_keyed, tracker=self._tracker)
        is_small = len(in_files) <= (_FEW_PICTURES if self._writer.kind == "still" else 1)
        results: Iterable[tuple[tuple[str, Entry], Landmarks | str | Crashed]]
        if is_small and not ray_address:
            results = ((keyed, task(keyed)) for keyed in self._new(in_files))
        else:
            results = run_tasks(task, self._new(in_files), jobs=jobs, ray_address=ray_address)
        for (key, entry), result in results:
            if isinstance(result, Landmarks):
                self._store(key, entry, result)
            else:
                self._skip(entry, "The file crashed the decoder." if isinstance(result, Crashed) else result)

    def _sequences(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        by_file: dict[File, dict[str, Entry]] = defaultdict(dict)
        for entry in entries:
            source = f"{entry.source}, sequence {entry.sequence}"
            by_file[entry.files[0]][entry.sequence] = replace(entry, source=source, files=())
        for file, wanted in by_file.items():
            reason = "The sequence is listed, but is not in its file."
            try:
                for id, landmarks in read_sequences(file, wanted):
                    if landmarks.has_hand.any():
                        take = hashlib.sha256(landmarks.points.tobytes()).hexdigest()[:12]
                        yield replace(wanted.pop(id), landmarks=landmarks, take=take)
                    else:
                        self._skip(wanted.pop(id), "No hand was found.")
            except HandspanError as error:
                reason = str(error)
            for entry in wanted.values():
                self._skip(entry, reason)

    def _new(self, entries: Iterable[Entry]) -> Iterator[tuple[str, Entry]]:
        for entry in entries:
            try:
                checked_label(entry.label)
                if entry.kind != self._writer.kind:
                    raise HandspanError(f"This is a {entry.kind} among {self._writer.kind}s; import it separately.")
                key = _key(entry)
            except HandspanError as error:
                self._skip(entry, str(error))
                continue
            if (first := self._seen.setdefault(key, own := replace(entry, landmarks=None))) is not own:
                conflict = f", which is labelled {first.label}" if first.label != entry.label else ""
                self._skip(entry, f"This is an exact duplicate of {first.source}{conflict}.")
            elif key in self._writer.sources_by_key:
                self._report.already_there += 1
                self._advance()
            else:
                yield key, entry

    def _store(self, key: str, entry: Entry, landmarks: Landmarks) -> None:
        tracker = self._tracker if entry.files and entry.files[0].suffix not in TRACKED_CLIPS else EXTERNAL
        details = {"take": entry.take, "part": entry.part, "source": entry.source, "media": media_record(entry)}
        self._writer.add(
            landmarks,
            entry.label,
            key,
            tracker,
            entry.signer,
            variant=entry.variant,
            is_spelled=entry.is_spelled,
            **details,
        )
        self._report.added += 1
        self._advance()

    def _skip(self, entry: Entry, reason: str) -> None:
        self._report.skipped.append(Skipped(entry.source, reason))
        self._advance()

    def _advance(self) -> None:
        self._done += 1
        self._on_done(self._done)
