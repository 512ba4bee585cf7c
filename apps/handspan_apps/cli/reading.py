import sys
from contextlib import closing, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handspan.errors import HandspanError
from handspan_apps.cli.shared import MODEL_HELP, AsJson, Device, ModelTracker, emit, progress, warn
from handspan_apps.start_up import lasting_objects

if TYPE_CHECKING:
    from handspan.recognition.results import Reading

Subtitles = StrEnum("Subtitles", ["srt", "vtt"])


def recognize(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Pictures and videos.")],
    model: Annotated[str, typer.Option(help=MODEL_HELP)] = "asl-letters",
    subtitles: Annotated[
        Subtitles | None, typer.Option(case_sensitive=False, help="Print a video's subtitles.")
    ] = None,
    taught: Annotated[Path | None, typer.Option(help="Also read the signs in this file from the demo.")] = None,
    vocabulary: Annotated[
        str | None,
        typer.Option(metavar="WORDS|FILE", help="Read only these signs; with letters, the words to suggest."),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Files to read at once; one for each core by default.")
    ] = None,
    device: Device = "auto",
    tracker: ModelTracker = None,
    as_json: AsJson = False,
) -> None:
    """Read the signs in pictures and videos."""
    with lasting_objects():
        from handspan.landmarks.backends import DEFAULT_TRACKER, compile_ahead

        compile_ahead("hands", tracker or DEFAULT_TRACKER)  # while torch loads; a model for words needs most of it too
        from tqdm import tqdm

        from handspan.vocabulary import read_vocabulary
        from handspan_apps.cli.many_files import Choice, read_files

    if subtitles and len(files) > 1 and not as_json:
        raise HandspanError("Subtitles are printed for one video at a time; for several, add --json.")
    words = None if vocabulary is None else tuple(read_vocabulary(vocabulary))
    choice = Choice(model, device, tracker, words, taught.read_bytes() if taught else None)
    has_failed = False
    with closing(read_files(choice, files, jobs)) as results, progress("files") as update:
        for done, (file, result) in enumerate(zip(files, results, strict=True), 1):
            with tqdm.external_write_mode() if sys.stdout.isatty() and len(files) > 1 else nullcontext():
                has_failed |= not _print(file, result, subtitles, as_json, suggests=words is not None)
            if done < len(files):
                update(done, len(files))
    raise typer.Exit(int(has_failed))


def _print(file: str, result: "Reading | str", subtitles: str | None, as_json: bool, suggests: bool) -> bool:
    """Whether it went well."""
    from handspan.recognition import subtitles as subtitling
    from handspan.recognition.results import Reading

    reading, problem = (Reading(), result) if isinstance(result, str) else (result, None)
    if subtitles and not problem and reading.duration is None and not as_json:
        problem = "Subtitles need a video, and this is a picture."
    cues = {"subtitles": subtitling.subtitles(reading.segments, subtitles)} if subtitles else {}
    if as_json:
        emit({"file": file, **reading.to_json(), **cues, "error": problem})
    elif problem:
        warn(f"{file}: {problem}")
    elif cues:
        print(cues["subtitles"], end="")
    else:
        hints = [f" ({word} may be {' or '.join(likely)})" for word, likely in reading.suggestions.items() if likely]
        print(f"{file}: {_in_words(reading)}{''.join(hints) if suggests else ''}", flush=True)
    for remark in () if as_json else reading.remarks:
        warn(f"{file}: {remark}")
    return not problem


def _in_words(reading: "Reading") -> str:
    from handspan.recognition.results import DOUBTFUL

    if not reading.label:
        return "(no sign that the model knows)" if reading.top else "(no hand)"
    if len(reading.segments) < 2:
        words = " / ".join([reading.text, *reading.same_sign])
        return f"{words} ({'not sure: ' * (reading.confidence < DOUBTFUL)}{reading.confidence:.0%})"
    doubts = ", ".join(segment.label for segment in reading.segments if segment.confidence < DOUBTFUL)
    return f"{reading.text} (not sure of {doubts})" if doubts else reading.text
