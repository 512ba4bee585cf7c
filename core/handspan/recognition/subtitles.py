"""A video's segments as SRT or WebVTT. A word grows letter by letter, as it was spelled."""

import html
from collections.abc import Iterator, Sequence

from handspan.errors import HandspanError
from handspan.recognition.results import DOUBTFUL, Segment

SUBTITLE_FORMATS = ("srt", "vtt")
_LINGER_SECONDS = 1.5


def subtitles(segments: Sequence[Segment], format: str) -> str:
    if format not in SUBTITLE_FORMATS:
        raise HandspanError(f"There is no subtitle format called {format!r}; choose srt or vtt.")
    blocks = ["WEBVTT\n"] if format == "vtt" else []
    for number, (start, end, text) in enumerate(_cues(segments), 1):
        mark = "." if format == "vtt" else ","
        # SRT has no escapes, so its markup characters become their look-alikes.
        safe = html.escape(text, quote=False) if format == "vtt" else text.translate(str.maketrans("<>{}", "‹›｛｝"))
        blocks.append(f"{number}\n{_clock(start, mark)} --> {_clock(end, mark)}\n{safe}\n")
    return "\n".join(blocks)


def _cues(segments: Sequence[Segment]) -> Iterator[tuple[float, float, str]]:
    word, is_doubtful = "", False
    for segment, following in zip(segments, [*segments[1:], None], strict=False):
        word = segment.label if segment.starts_word else (word + segment.label)[-40:]
        is_doubtful = segment.confidence < DOUBTFUL or (is_doubtful and not segment.starts_word)
        end = segment.end + _LINGER_SECONDS
        if following:
            end = min(end, following.start) if following.starts_word else following.start
        yield segment.start, max(end, segment.start + 0.001), f"{word} (?)" if is_doubtful else word


def _clock(seconds: float, mark: str) -> str:
    whole, thousandths = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{mark}{thousandths:03}"
