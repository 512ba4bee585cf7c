"""The demo's server-drawn parts. Every label is escaped: it is the user's text."""

import base64
import io
from html import escape
from pathlib import Path

from PIL import Image

from handspan.media import read_picture
from handspan.recognition.results import DOUBTFUL, Reading, Top
from handspan.recognition.subtitles import SUBTITLE_FORMATS, subtitles
from handspan_apps.drawing import overlay_svg

_SHOWN_SIDE = 640


def reading_html(reading: Reading, file: Path) -> str:
    text = f'<p class="hs-result" dir="auto">{_text(reading)}</p>' if reading.text else f"<p>{_why_none(reading)}</p>"
    text += "".join(f'<p class="hs-hint">{escape(remark)}</p>' for remark in reading.remarks)
    guesses = f"<h3>{'Best' if reading.text else 'Nearest'} guesses</h3>{_bars(reading.top)}"
    # They are of one sign, and under several nobody could tell which.
    guesses = guesses if reading.top and len(reading.segments) < 2 else ""
    if reading.duration is None:
        return f'<div class="hs-columns">{_picture(reading, file)}<div class="hs-card">{text}{guesses}</div></div>'
    extras = _timeline(reading) + _downloads(reading, file.stem) if reading.segments else ""
    return f'<div class="hs-card">{text}{extras}{guesses}</div>'


def _why_none(reading: Reading) -> str:
    if not reading.top:
        return "No hand was found"
    label, chance = reading.top[0]
    if reading.duration is not None and chance >= DOUBTFUL:
        return f"This looks like “<bdi>{escape(label)}</bdi>”, but it was not shown for long enough to be written"
    return "A hand, but no sign that this model knows"


def _text(reading: Reading) -> str:
    def sign(label: str, confidence: float) -> str:
        doubt = f'<span class="hs-doubt" title="Not sure of this one">{escape(label)}</span>'
        return doubt if confidence < DOUBTFUL else escape(label)

    written = "".join(" " * s.starts_word + sign(s.label, s.confidence) for s in reading.segments).strip()
    return written or sign(reading.text, reading.confidence)


def _bars(top: Top) -> str:
    rows = (f'<li><bdi>{escape(label)}</bdi><i style="--p:{p:.3f}"></i><span>{p:.0%}</span></li>' for label, p in top)
    return f'<ol class="hs-top">{"".join(rows)}</ol>'


def _picture(reading: Reading, file: Path) -> str:
    """Inside the page, so that no copy stays on the server."""
    assert reading.points is not None
    picture, jpeg = Image.fromarray(read_picture(file, _SHOWN_SIDE)), io.BytesIO()
    picture.save(jpeg, "JPEG", quality=85)
    overlay = overlay_svg(reading.points, picture.width / picture.height)
    return f'<div class="hs-photo"><img alt="Your picture" src="{_data(jpeg.getvalue(), "image/jpeg")}">{overlay}</div>'


def _timeline(reading: Reading) -> str:
    length = max(reading.duration or 0, 1e-3)
    marks = "".join(
        f'<bdi class="{"hs-doubt" if s.confidence < DOUBTFUL else ""}" '
        f'style="left:{s.start / length:.2%};width:{(s.end - s.start) / length:.2%}" '
        f'title="{escape(s.label)}: {s.start:.1f} to {s.end:.1f} s, {s.confidence:.0%}">{escape(s.label)}</bdi>'
        for s in reading.segments
    )
    width = sum(18 + 9 * len(segment.label) for segment in reading.segments) * 1.5
    scale = f'<p class="hs-scale"><span>0 s</span><span>{length:.1f} s</span></p>'
    track = f'<div class="hs-timeline">{marks}</div>{scale}'
    scroller = 'class="hs-scroll" tabindex="0" role="group" aria-label="Timeline"'
    return f'<div {scroller}><div style="min-width:{width}px">{track}</div></div>'


def _downloads(reading: Reading, name: str) -> str:
    files = {"txt": reading.text + "\n"} | {format: subtitles(reading.segments, format) for format in SUBTITLE_FORMATS}
    titles = {"txt": "Text", "srt": "SRT", "vtt": "WebVTT"}
    links = "".join(
        f'<a class="hs-button" download="{escape(name)}.{suffix}" '
        f'href="{_data(content.encode(), "application/octet-stream")}">Download {titles[suffix]}</a>'
        for suffix, content in files.items()
    )
    return f'<div class="hs-row">{links}</div>'


def _data(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
