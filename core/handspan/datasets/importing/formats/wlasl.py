"""WLASL's JSON index, with the videos beside or below it."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.formats.metadata import listed
from handspan.datasets.importing.sheets import Sheet, as_number
from handspan.datasets.importing.sources import Sources
from handspan.errors import HandspanError


def read(sources: Sources) -> Iterator[Entry]:
    indexes = []
    for file in [file for file in sources.others if file.suffix == ".json"]:
        with suppress(HandspanError, ValueError, TypeError, AttributeError), file.open() as binary:  # other JSON
            words = json.load(binary)
            clips = [clip | {"gloss": word.get("gloss")} for word in words for clip in word.get("instances", [])]
            if (index := Sheet.of_records(file, clips)).header("file", "label"):
                indexes.append(index)
                sources.others.remove(file)
    for entry, row in listed(indexes, sources):
        if (start := as_number(row["framestart"])) is None or (end := as_number(row["frameend"])) is None:
            sources.report.skip(entry.source, "The index lacks its frame_start or frame_end.")
        else:
            entry.span = max(0, int(start) - 1), None if end < 0 else int(end)
            yield entry


def span_to_cut(span: tuple[int, int | None], frames: Iterable[object]) -> tuple[int, int | None]:
    """Many copies are cut already. Such a video's length is nearer to that of the span than to the span's end."""
    start, end = span
    least = start + 1 if end is None else max(start + 1, end - start // 2)
    return span if not start or sum(1 for _ in islice(frames, least)) == least else (0, None)
