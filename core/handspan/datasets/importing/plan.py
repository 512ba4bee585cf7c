"""What was understood, before any picture is opened: the samples to be, under the names that they will have."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from handspan.datasets.importing.entries import Entry, Options, Refusal, Skipped
from handspan.datasets.importing.formats import understand
from handspan.datasets.importing.sources import UNKNOWN, Sources
from handspan.datasets.store import Dataset
from handspan.errors import HandspanError
from handspan.labels import Spellings, checked_label, has_dotless_i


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

    def refusal(self) -> Refusal:
        if not self.skipped:
            return Refusal("There is nothing to import: the source holds no files.")
        counts = Counter(reason for _, reason in self.skipped)
        source, reason = max(self.skipped, key=lambda skip: (skip.reason != UNKNOWN, counts[skip.reason]))
        return Refusal(f"Nothing could be imported. {source}: {reason}", self.skipped)


def plan(sources: Sources, dataset: Dataset | None, report: ImportReport) -> list[Entry]:
    """At least one entry, and all of one kind."""
    entries = []
    for name, found in understand(sources):
        if isinstance(found := _labelled(found, sources.options), Skipped):
            report.skipped.append(found)
        else:
            entries.append(found)
            report.formats += [] if name in report.formats else [name]
    kinds = Counter(entry.kind for entry in entries)
    kind = dataset.kind if dataset else max(kinds, key=kinds.__getitem__, default="still")
    reason = f"{report.name} holds {kind}s, so this needs another dataset."
    report.skipped += [Skipped(entry.source, reason) for entry in entries if entry.kind != kind]
    if not (entries := [entry for entry in entries if entry.kind == kind]):
        raise report.refusal()
    _respell(entries, dataset, sources)
    entries = _thinned(entries, most) if (most := sources.options.most_per_signer) else entries
    report.signs, report.signers = dict(Counter(e.label for e in entries)), dict(Counter(e.signer for e in entries))
    report.layouts = list(dict.fromkeys(sources.layouts))
    return entries


def _labelled(entry: Entry | Skipped, options: Options) -> Entry | Skipped:
    if isinstance(entry, Skipped):
        return entry
    label = options.label or entry.label
    if not label and entry.files and not entry.is_listed and not (label := options.default_label or ""):
        return Skipped(entry.source, 'Nothing says which sign it shows; name it, or give a layout like "{sign}_*".')
    try:
        entry.label = checked_label(label)
    except HandspanError as error:
        return Skipped(entry.source, str(error))
    entry.signer = options.signer or entry.signer or options.default_signer or ""
    return entry


def _respell(entries: list[Entry], dataset: Dataset | None, sources: Sources) -> None:
    known = dataset.labels if dataset else []
    labels = Spellings(known, sources.options.keep_case or has_dotless_i([*known, *(e.label for e in entries)]))
    signers = Spellings(dataset.signers if dataset else [])
    for entry in entries:
        entry.label, entry.signer = entry.label if entry.is_spelled else labels(entry.label), signers(entry.signer)
    for spellings, kind in ((labels, "sign; --keep-case keeps capital and small letters apart"), (signers, "signer")):
        if merged := ", ".join(f"{typed} into {kept}" for typed, kept in spellings.merged.items()):
            sources.notes.append(f"Merged {merged}, as the same {kind}.")
    if not all(entry.signer for entry in entries):
        sources.notes.append("Samples whose signer is not named count as one person's.")
    if any(entry.is_spelled for entry in entries):
        sources.notes.append("Labels from a phrase column are stored as spelled text, not as single signs.")


def _thinned(entries: list[Entry], most: int) -> list[Entry]:
    """At most `most` of each signer's samples of each sign, evenly spaced."""
    groups: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[entry.signer, entry.label].append(entry)
    sizes = [(group, min(most, len(group))) for group in groups.values()]
    return [group[step * len(group) // size] for group, size in sizes for step in range(size)]
