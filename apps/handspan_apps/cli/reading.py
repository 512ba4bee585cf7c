from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handspan.errors import HandspanError
from handspan_apps.cli.shared import MODEL_HELP, AsJson, Device, ModelTracker, emit, note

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
    device: Device = "auto",
    tracker: ModelTracker = None,
    as_json: AsJson = False,
) -> None:
    """Read the signs in pictures and videos."""
    from handspan.datasets.examples import examples_from_json
    from handspan.recognition import subtitles as subtitling
    from handspan.recognition.recognizer import Recognizer
    from handspan.recognition.results import Reading

    if subtitles and len(files) > 1 and not as_json:
        raise HandspanError("Subtitles are printed for one video at a time; for several, add --json.")
    recognizer = Recognizer(model, device=device, tracker=tracker)
    if taught:
        recognizer.classifier.teach(examples_from_json(taught.read_bytes()))
    has_failed = False
    for file in files:
        try:
            reading, problem = recognizer.recognize(file), None
            if subtitles and reading.duration is None and not as_json:
                raise HandspanError("Subtitles need a video, and this is a picture.")
        except HandspanError as error:
            reading, problem, has_failed = Reading(), str(error), True
        cues = {"subtitles": subtitling.subtitles(reading.segments, subtitles)} if subtitles else {}
        if as_json:
            emit({"file": file, **reading.to_json(), **cues, "error": problem})
        elif problem:
            note(f"{file}: {problem}")
        elif cues:
            print(cues["subtitles"], end="")
        else:
            print(f"{file}: {_in_words(reading)}", flush=True)
    raise typer.Exit(int(has_failed))


def _in_words(reading: "Reading") -> str:
    from handspan.recognition.results import DOUBTFUL

    if not reading.label:
        return "(no sign that the model knows)" if reading.top else "(no hand)"
    if len(reading.segments) < 2:
        return f"{reading.text} ({'not sure: ' * (reading.confidence < DOUBTFUL)}{reading.confidence:.0%})"
    doubts = ", ".join(segment.label for segment in reading.segments if segment.confidence < DOUBTFUL)
    return f"{reading.text} (not sure of {doubts})" if doubts else reading.text
