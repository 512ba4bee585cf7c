"""One visitor's side of the live socket. The text, taught signs and lesson live in the page, and outlast it."""

from collections.abc import Callable

from handspan import Recognizer
from handspan.datasets.examples import examples_from_json, examples_to_json
from handspan.errors import HandspanError
from handspan.labels import checked_label
from handspan.landmarks import Points
from handspan.landmarks.skeleton import LINES
from handspan.learning.practice import Practice
from handspan.learning.signs import Signs
from handspan.media import Pixels
from handspan.models.publishing import publish
from handspan.recognition.example_capture import FEWEST_EXAMPLES, MOST_EXAMPLES, ExampleCapture
from handspan.recognition.results import Status
from handspan.recognition.stream import Stream
from handspan.vocabulary import matching_labels
from handspan_apps.demo.cards import look_up, sign_figure
from handspan_apps.demo.messages import Command, parse_command
from handspan_apps.demo.model_cache import ModelCache
from handspan_apps.demo.replies import Message, TextChanges, status_message
from handspan_apps.drawing import figure


class Client:
    _signs: Signs

    def __init__(self, models: ModelCache, thrift: Callable[[], int] = lambda: 1) -> None:
        self._models, self._thrift = models, thrift
        self._stream: Stream | None = None
        self._teaching: tuple[str, ExampleCapture] | None = None
        self._practice: Practice | None = None
        self._among: list[str] = []  # the lesson that the stream is limited to
        self._is_looking_up = False

    def command(self, text: str) -> list[Message]:
        command = parse_command(text)
        if self._stream is None and command.type != "open":
            raise HandspanError("Choose a model first.")
        handlers = {
            "open": self._open,
            "load": self._load,
            "teach": self._start_teaching,
            "finish": self._finish_teaching,
            "save": self._save,
            "practise": self._practise,
            "look_up": self._look_up,
            "stop": self._stop,
        }
        return handlers[command.type](command)

    def frame(self, pixels: Pixels, stamp: float) -> list[Message]:
        return self._reply(self._stream.feed(pixels, stamp), stamp) if self._stream else [{"type": "dropped"}]

    def points(self, points: Points, stamp: float) -> list[Message]:
        if not self._stream:
            return [{"type": "dropped"}]
        return self._reply(self._stream.feed_points(self._stream.classifier.usable_points(points), stamp), stamp)

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream = None

    @property
    def _recognizer(self) -> Recognizer:
        return self._signs.recognizer

    def _reply(self, status: Status, stamp: float) -> list[Message]:
        assert self._stream
        self._stream.classifier.thrift = self._thrift()
        reply = {"type": "frame", "time": stamp, "between_words": self._stream.decoder.is_between_words}
        reply |= status_message(status)
        if text := self._text.message(self._stream.segments):
            reply["text"] = text
        if self._is_looking_up and status.sign and status.guess:
            reply["look_up"] = look_up(self._signs, status.sign, status.guess)
        if self._practice:
            self._practice.feed(status, stamp)
            reply["practice"] = self._practice_message(self._practice)
        if self._teaching:
            capture = self._teaching[1]
            capture.feed(status, stamp)
            reply["capture"] = {"examples": len(capture.signs), "progress": capture.progress}
            if capture.is_full:
                return [reply, *self._finish_teaching()]
        return [reply]

    def _open(self, command: Command) -> list[Message]:
        self.close()
        self._signs = self._models.signs(command.value, command.vocabulary)
        about = {"kind": self._recognizer.task.input.kind, "lines": LINES, "examples": [FEWEST_EXAMPLES, MOST_EXAMPLES]}
        return [{"type": "opened", **about}, *self._restart()]

    def _restart(self, among: list[str] | None = None) -> list[Message]:
        """A new stream, which reads anew whatever is being held."""
        # A lesson of taught signs alone still needs the model's own, to tell them from.
        is_limited = not set(among or ()).isdisjoint(self._recognizer.classifier.model.labels)
        recognizer = self._recognizer.fork(among) if is_limited else self._recognizer
        self.close()
        self._stream, self._text, self._among = recognizer.stream(), TextChanges(), among or []
        self._teaching = self._practice = None
        return [{"type": "restarted"}]

    def _stop(self, _: Command) -> list[Message]:
        """End any teaching or practice."""
        self._teaching = self._practice = None
        return self._restart() if self._among else []

    def _look_up(self, command: Command) -> list[Message]:
        self._is_looking_up = bool(command.value)
        if self._is_looking_up:
            self._signs.references  # noqa: B018 (loaded now, and not while a frame waits)
        return []

    def _load(self, command: Command) -> list[Message]:
        self._recognizer.classifier.teach(examples_from_json(command.value))
        return [{"type": "taught"}]

    def _start_teaching(self, command: Command) -> list[Message]:
        label = checked_label(command.value)
        self._recognizer.classifier.check_teachable()
        messages = self._stop(command)
        assert self._stream
        self._teaching = label, ExampleCapture(self._stream)
        return messages

    def _finish_teaching(self, _: Command | None = None) -> list[Message]:
        if not self._teaching or len(self._teaching[1].signs) < FEWEST_EXAMPLES:
            raise HandspanError(f"Show the sign at least {FEWEST_EXAMPLES} times first.")
        (label, capture), known = self._teaching, len(self._recognizer.classifier.examples)
        self._teaching = None
        try:
            lookalike = self._recognizer.teach(label, capture.signs)
        except HandspanError as error:
            return [{"type": "error", "message": str(error)}]
        file = examples_to_json(self._recognizer.classifier.examples[known:])
        return [*self._restart(), {"type": "taught", "file": file, "learned": label, "lookalike": lookalike}]

    def _save(self, command: Command) -> list[Message]:
        if self._models.is_public:
            raise HandspanError("Models cannot be saved on a public server; download your signs instead.")
        folder = publish(self._recognizer.folder, command.value, taught=self._recognizer.classifier.examples)
        return [{"type": "saved", "name": folder.name}]

    def _practise(self, command: Command) -> list[Message]:
        labels = matching_labels(command.signs, self._recognizer.labels)
        # A learner's word need only be told from the others in the lesson, and not from thousands.
        among = command.among if self._signs.are_moving else []
        messages = self._restart(among) if among != self._among else []
        assert self._stream
        self._teaching, self._practice = None, self._practice or Practice(self._stream, self._signs)
        self._practice.ask(labels)
        self._turn, self._drawn = command.turn, -1
        return messages

    def _practice_message(self, practice: Practice) -> Message:
        message: Message = {
            "turn": self._turn,
            "position": practice.position,
            "missed": sorted(practice.missed),
            "advice": practice.advice,
            "finger": practice.finger,
            "is_left_handed": practice.is_left_handed,
        }
        if practice.target and self._drawn != practice.position:
            self._drawn, shown = practice.position, practice.references
            message["figure"] = sign_figure(self._signs, practice.target, shown[0]) if shown else None
        if practice.attempt:
            message["attempt"], practice.attempt = figure(practice.attempt), None
        return message
