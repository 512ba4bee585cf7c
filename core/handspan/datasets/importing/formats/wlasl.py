"""WLASL's JSON index, with the videos beside or below it."""

import json
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from handspan.datasets.importing.entries import Found, Skipped
from handspan.datasets.importing.formats.metadata import MediaFinder
from handspan.datasets.importing.layouts import part_named
from handspan.datasets.importing.sources import Sources
from handspan.errors import HandspanError


def read(sources: Sources) -> Found:
    indexes = {}
    for file in [file for file in sources.others if file.suffix == ".json"]:
        with suppress(HandspanError), file.open() as binary, suppress(ValueError, KeyError, TypeError):  # other JSON
            if clips := [(str(word["gloss"]), dict(clip)) for word in json.load(binary) for clip in word["instances"]]:
                indexes[file] = clips
                sources.others.remove(file)
    finder = MediaFinder(list(indexes), sources)
    for file, gloss, clip in ((file, *clip) for file, clips in indexes.items() for clip in clips):
        try:
            entry = finder.entry(str(clip["video_id"]), file, label=gloss, signer=str(clip["signer_id"]))
            entry.span = max(0, clip["frame_start"] - 1), None if clip["frame_end"] < 0 else clip["frame_end"]
            entry.part, entry.variant = part_named(str(clip["split"])), str(clip.get("variation_id", ""))
            yield entry
        except (HandspanError, KeyError, TypeError) as error:
            reason = (
                str(error) if isinstance(error, HandspanError) else "The clip lacks its id, signer, split or frames."
            )
            yield Skipped(f"{file}, {gloss}", reason)
    yield from finder.unlisted()


def span_to_cut(span: tuple[int, int | None], frames: Iterable[object]) -> tuple[int, int | None]:
    """Many copies are cut already. Such a video's length is nearer to that of the span than to the span's end."""
    start, end = span
    least = start + 1 if end is None else max(start + 1, end - start // 2)
    return span if not start or sum(1 for _ in islice(frames, least)) == least else (0, None)
