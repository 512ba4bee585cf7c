"""One file for each format. Its `read` takes from the sources what it understands, and yields what that holds."""

from collections.abc import Iterator

from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.formats import folders, google, karsl, lsa64, metadata, pose, table, taught, wlasl
from handspan.datasets.importing.sources import Sources
from handspan.errors import HandspanError

# In the order in which they choose: what states its labels comes before what only implies them.
FORMATS = {
    "taught": taught.read,
    "table": table.read,
    "google": google.read,
    "metadata": metadata.read,
    "wlasl": wlasl.read,
    "karsl": karsl.read,
    "lsa64": lsa64.read,
    "folders": folders.read,
}
TRACKED_CLIPS = {".parquet": google.read_isolated_sign, ".pose": pose.read_clip}


def understand(sources: Sources) -> Iterator[tuple[str, Entry]]:
    """All that the sources hold, each with the name of its format."""
    chosen = (sources.options.format or "").lower()
    if chosen and chosen not in FORMATS:
        raise HandspanError(f"There is no format called {chosen!r}; choose one of {', '.join(FORMATS)}.")
    for name in [chosen] if chosen else ["taught", "table", "folders"] if sources.options.layout else FORMATS:
        yield from ((name, entry) for entry in FORMATS[name](sources))
    sources.skip_the_rest()
