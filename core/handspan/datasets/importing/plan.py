"""What was understood, before any picture is opened: the samples to be, under the names that they will have."""

from collections import Counter, defaultdict

from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.formats import understand
from handspan.datasets.importing.sources import Sources
from handspan.datasets.store import Dataset
from handspan.errors import HandspanError
from handspan.labels import Spellings, checked_label, has_dotless_i

_NOBODY = {"n/a", "N/A", "#N/A", "NA", "nan", "NaN", "null", "NULL", "None", "unknown", "Unknown", "?", "-"}


def plan(sources: Sources, dataset: Dataset | None) -> list[Entry]:
    """At least one entry, and all of one kind."""
    options, report, entries = sources.options, sources.report, []
    for format, entry in understand(sources):
        with report.skipping(entry.source):
            label = options.label or entry.label
            if not label and entry.files and not entry.is_listed and not (label := options.default_label or ""):
                raise HandspanError('Nothing says which sign it shows; name it, or give a layout like "{sign}_*".')
            entry.label = checked_label(label)
            named = "" if entry.signer in _NOBODY else entry.signer
            entry.signer = options.signer or named or options.default_signer or ""
            entries.append(entry)
            report.formats += [] if format in report.formats else [format]
    kinds = Counter(entry.kind for entry in entries)
    kind = dataset.kind if dataset else max(kinds, key=kinds.__getitem__, default="still")
    for entry in (entry for entry in entries if entry.kind != kind):
        report.skip(entry.source, f"{report.name} holds {kind}s, so this needs another dataset.")
    if not (entries := [entry for entry in entries if entry.kind == kind]):
        raise report.refusal()
    report.notes += _respell(entries, dataset, options.keep_case)
    entries = _thinned(entries, options.most_per_signer) if options.most_per_signer else entries
    report.signs, report.signers = dict(Counter(e.label for e in entries)), dict(Counter(e.signer for e in entries))
    return entries


def _respell(entries: list[Entry], dataset: Dataset | None, keep_case: bool) -> list[str]:
    """Gives each sign and signer one spelling. Returns the notes for the report."""
    known, notes = dataset.labels if dataset else [], []
    labels = Spellings(known, keep_case or has_dotless_i([*known, *(entry.label for entry in entries)]))
    signers = Spellings(dataset.signers if dataset else [])
    for entry in entries:
        entry.label, entry.signer = entry.label if entry.is_spelled else labels(entry.label), signers(entry.signer)
    for spellings, kind in ((labels, "sign; --keep-case keeps capital and small letters apart"), (signers, "signer")):
        if merged := ", ".join(f"{typed} into {kept}" for typed, kept in spellings.merged.items()):
            notes.append(f"Merged {merged}, as the same {kind}.")
    if not all(entry.signer for entry in entries):
        notes.append("Samples whose signer is not named count as one person's.")
    if any(entry.is_spelled for entry in entries):
        notes.append("Labels from a phrase column are stored as spelled text, not as single signs.")
    return notes


def _thinned(entries: list[Entry], most: int) -> list[Entry]:
    """At most `most` of each signer's samples of each sign, evenly spaced."""
    groups: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[entry.signer, entry.label].append(entry)
    sizes = [(group, min(most, len(group))) for group in groups.values()]
    return [group[step * len(group) // size] for group, size in sizes for step in range(size)]
