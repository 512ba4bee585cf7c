"""Files to import, made on the spot."""

import csv
import io

from handspan.datasets.importing import ImportReport, Options
from handspan.datasets.importing.formats import understand
from handspan.datasets.importing.sources import Sources
from tests.support.made import hand

HEADER = ["label", *(f"{axis}{point}" for point in range(21) for axis in "xy")]
_HAND = hand("L")


def rows_of(labels, shift=0):
    """A different hand for each place in `labels`, and for each `shift`."""
    return [[label, *(f"{x + (shift + n) / 100:.4f}" for x in _HAND.ravel())] for n, label in enumerate(labels)]


def as_text(rows, separator=",", line_end="\n"):
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=line_end).writerows(rows)
    return text.getvalue()


def write(folder, files):
    """`files` are names, or names with their text or bytes."""
    for name, content in files.items() if isinstance(files, dict) else zip(files, files, strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def found_in(*paths, **options):
    """The entries, then what was skipped."""
    sources = Sources(paths, Options(**options), ImportReport("found"))
    return [entry for _, entry in understand(sources)] + sources.report.skipped
