"""One visitor's side of the live socket. The text and the taught signs live in the page, and survive reconnecting."""

from typing import Any

import numpy as np

from handspan import Recognizer
from handspan.datasets.examples import examples_from_json, examples_to_json
from handspan.errors import HandspanError
from handspan.labels import checked_label
from handspan.landmarks import Points
from handspan.landmarks.points import FACE, POINT_COUNTS, both_hands
from handspan.landmarks.skeleton import FINGERS, LINES
from handspan.learning.practice import Practice
from handspan.media import Pixels
from handspan.models.publishing import publish
from handspan.recognition.example_capture import FEWEST_EXAMPLES, MOST_EXAMPLES, ExampleCapture
from handspan.recognition.results import DOUBTFUL, Status, Top
from handspan.recognition.stream import Stream
from handspan_apps.demo.messages import parse_command
from handspan_apps.demo.model_cache import ModelCache
from handspan_apps.drawing import skeleton_svg

Message = dict[str, Any]
# A J or a Z takes back the letters that were written on its way.
_REVISABLE_SEGMENTS = 4


class Client:
    _recognizer: Recognizer
    _stream: Stream

    def __init__(self, models: ModelCache) -> None:
        self._models = models
        self._model: str | None = None
        self._teaching: tuple[str, ExampleCapture] | None = None
        self._practice: Practice | None = None

    def command(self, text: str) -> list[Message]:
        command = parse_command(text)
        if self._model is None and command.type != "open":
            raise HandspanError("Choose a model first.")
        handlers = {
            "open": self._open,
            "load": self._load,
            "teach": self._start_teaching,
            "finish": self._finish_teaching,
            "forget": self._forget,
            "save": self._save,
            "practise": self._practise,
            "skip": self._skip,
            "stop": self._stop,
        }
        return handlers[command.type](command.value)

    def frame(self, pixels: Pixels, stamp: float) -> list[Message]:
        return self._reply(self._stream.feed(pixels, stamp), stamp) if self._model else [{"type": "dropped"}]

    def points(self, points: Points, stamp: float) -> list[Message]:
        if not self._model:
            return [{"type": "dropped"}]
        return self._reply(self._stream.feed_points(points[: POINT_COUNTS[self._stream._tracker.scope]], stamp), stamp)

    def close(self) -> None:
        if self._model:
            self._stream.close()

    def _reply(self, status: Status, stamp: float) -> list[Message]:
        reply = {"type": "frame", "time": stamp} | _status_message(status) | self._text_message()
        if self._practice:
            reply["practice"] = self._practice_message(status)
        if self._teaching:
            capture = self._teaching[1]
            capture.feed(status, stamp)
            reply["lesson"] = {"examples": len(capture.signs), "progress": capture.progress}
            if capture.is_full:
                return [reply, *self._finish_teaching("")]
        return [reply]

    def _open(self, model: str) -> list[Message]:
        self._model = None
        self._recognizer = self._models.recognizer(model)
        self._model, self._built_in = model, len(self._recognizer.classifier.examples)
        about = {
            "kind": self._recognizer.task.input.kind,
            "lines": LINES,
            "fingers": FINGERS,
            "can_save": not self._models.is_public,
        }
        return [{"type": "opened", "examples": [FEWEST_EXAMPLES, MOST_EXAMPLES], **about}, *self._stop("")]

    def _stop(self, _: str) -> list[Message]:
        """End any teaching or practice, and count segments from zero again."""
        self._stream, self._teaching, self._practice = self._recognizer.stream(), None, None
        self._sent: object = None
        return [{"type": "restarted"}]

    def _load(self, text: str) -> list[Message]:
        known = len(self._recognizer.classifier.examples)
        self._recognizer.classifier.teach(examples_from_json(text))
        return [self._taught_message(known)]

    def _start_teaching(self, label: str) -> list[Message]:
        label = checked_label(label)
        self._recognizer.classifier.check_teachable()
        messages = self._stop("")
        self._teaching = label, ExampleCapture(self._stream)
        return messages

    def _finish_teaching(self, _: str) -> list[Message]:
        if not self._teaching or len(self._teaching[1].signs) < FEWEST_EXAMPLES:
            raise HandspanError(f"Show the sign at least {FEWEST_EXAMPLES} times first.")
        (label, capture), known = self._teaching, len(self._recognizer.classifier.examples)
        messages = self._stop("")
        try:
            lookalike = self._recognizer.teach(label, capture.signs)
        except HandspanError as error:
            return [*messages, {"type": "error", "message": str(error)}]
        return [*messages, self._taught_message(known) | {"learned": label, "lookalike": lookalike}]

    def _taught_message(self, known: int) -> Message:
        return {"type": "taught", "file": examples_to_json(self._recognizer.classifier.examples[known:])}

    def _forget(self, label: str) -> list[Message]:
        assert self._model
        own = [example for example in self._recognizer.classifier.examples[self._built_in :] if example.label != label]
        self._recognizer = self._models.recognizer(self._model)
        self._recognizer.classifier.teach(own)
        return self._stop("")

    def _save(self, name: str) -> list[Message]:
        if self._models.is_public:
            raise HandspanError("Models cannot be saved on a public server; download your signs instead.")
        folder = publish(self._recognizer.folder, name, taught=self._recognizer.classifier.examples)
        return [{"type": "saved", "name": folder.name}]

    def _practise(self, word: str) -> list[Message]:
        assert self._model
        messages = self._stop("")
        self._practice = Practice(self._stream, self._models.examples(self._model), word)
        self._drawn: object = None
        return messages

    def _skip(self, _: str) -> list[Message]:
        if self._practice:
            self._practice.skip()
        return []

    def _text_message(self) -> Message:
        """The latest segments, when they have changed."""
        segments = self._stream.segments
        message: Message = {"between_words": self._stream.decoder.is_between_words}
        latest = [
            (s.label, s.starts_word, _rounded(s.top), s.confidence < DOUBTFUL) for s in segments[-_REVISABLE_SEGMENTS:]
        ]
        if self._sent != (len(segments), latest):
            self._sent = len(segments), latest
            message["text"] = {"from": len(segments) - len(latest), "segments": latest}
        return message

    def _practice_message(self, status: Status) -> Message:
        assert self._practice
        practice, advice = self._practice, self._practice.feed(status)
        message: Message = {
            "signs": practice.signs,
            "first_time": practice.first_time,
            "target": practice.target,
            "again": practice.to_repeat,
            "matches": practice.matches,
            "mistaken_for": practice.mistaken_for,
            "finger": advice.finger,
        }
        if self._drawn != (practice.target, advice.is_mirrored):
            self._drawn = practice.target, advice.is_mirrored
            # The page shows the camera as a mirror, and the target must agree with it.
            example, stroke = practice.example, self._recognizer.stroke_of(practice.target)
            message["drawing"] = (
                skeleton_svg(example, mirrored=not advice.is_mirrored, stroke=stroke) if example else ""
            )
        return message


def _rounded(top: Top) -> Top:
    return [(label, round(p, 3)) for label, p in top]


def _status_message(status: Status) -> Message:
    guess = status.guess
    return {
        "points": _thousandths(status.points[: FACE.start]),
        "followed": _followed(status),
        "state": status.state,
        "label": guess and guess.label,
        "is_doubtful": bool(guess and guess.label and guess.confidence < DOUBTFUL),
        "top": _rounded(guess.top) if guess else [],
        "progress": round(status.progress, 2),
    }


def _thousandths(points: Points) -> list[list[int] | None]:
    """Of the picture's height."""
    whole = np.nan_to_num(points[:, :2] * 1000).astype(int).tolist()
    return [None if is_missing else xy for xy, is_missing in zip(whole, np.isnan(points[:, 0]).tolist(), strict=True)]


def _followed(status: Status) -> int | None:
    """0 for the left hand and 1 for the right."""
    return None if status.hand is None else int(np.array_equal(both_hands(status.points)[1], status.hand))
