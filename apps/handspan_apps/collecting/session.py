"""One contributor's side of the socket. It tells them of their own takes and the owner's examples, and no more."""

import json
from typing import Any, Literal

from pydantic import ValidationError

from handspan.collecting.collection import find_collection
from handspan.collecting.contributors import TAKE_SECONDS, Contributor, examples_in, take_samples
from handspan.collecting.flags import tracking_problem
from handspan.datasets import Dataset
from handspan.datasets.examples import Example, examples_to_json
from handspan.datasets.recording import Take
from handspan.datasets.store import SCOPES
from handspan.errors import HandspanError
from handspan.landmarks import Landmarks, Points, Tracker, open_tracker
from handspan.landmarks.points import FACE
from handspan.landmarks.skeleton import LINES
from handspan.media import Pixels
from handspan.validation import Schema
from handspan_apps.demo.live import Message
from handspan_apps.demo.replies import thousandths
from handspan_apps.drawing import figure


class _Request(Schema):
    type: Literal["open", "example", "record", "cancel", "keep", "withdraw"]
    secret: str
    sign: str = ""
    name: str = ""
    agreed: bool = False


class Session:
    def __init__(self, token: str) -> None:
        self._token = token
        self._tracker: Tracker | None = None
        self._take: Take | None = None
        self._samples: list[Landmarks] = []  # of a take that is over, and waits to be kept

    def command(self, text: str) -> list[Message]:
        try:
            request = _Request.model_validate_json(text)
        except ValidationError as error:
            raise HandspanError("The page sent something unexpected; reload it.") from error
        # Found anew each time, since the owner may close, change or rename it at any moment.
        if not (collection := find_collection(self._token)):
            return [{"type": "gone"}]
        contributor = Contributor(collection, self._token, request.secret)
        try:
            replies = getattr(self, f"_{request.type}")(contributor, request) if request.type != "open" else []
        except OSError as error:
            raise HandspanError(f"The server could not store that: {str(error.strerror).lower()}.") from error
        return [*replies, _state(contributor)] if request.type in ("open", "keep", "withdraw") else replies

    def frame(self, pixels: Pixels, stamp: float) -> list[Message]:
        take = self._take
        if not take or not self._tracker or take.is_over:
            return [{"type": "dropped"}]
        take.feed(points := self._tracker.track(pixels, stamp), pixels, stamp)
        reply = {"type": "frame", "points": thousandths(points[: FACE.start]), "elapsed": take.elapsed}
        if not take.is_over:
            return [reply]
        try:
            self._samples = take_samples(take.recorded(), take.plan.kind)
        except HandspanError as error:
            return [reply, {"type": "error", "message": str(error)}]
        replay = figure(self._samples[len(self._samples) // 2])
        return [reply, {"type": "taken", "figure": replay, "problem": tracking_problem(self._samples)}]

    def points(self, points: Points, stamp: float) -> list[Message]:
        return [{"type": "dropped", "message": "This link takes pictures, not landmarks."}]

    def close(self) -> None:
        if self._tracker:
            self._tracker.close()

    def _example(self, contributor: Contributor, request: _Request) -> list[Message]:
        dataset, sign = Dataset(contributor.collection.folder), request.sign
        sample = examples_in(contributor.collection, dataset).get(sign) if contributor.may_record else None
        return [{"type": "example", "sign": sign, "figure": figure(dataset.landmarks(sample)) if sample else None}]

    def _record(self, contributor: Contributor, request: _Request) -> list[Message]:
        if not request.agreed:
            raise HandspanError("Agree to what is kept first.")
        take = contributor.begin(request.sign, request.name)
        self._tracker = self._tracker or open_tracker(SCOPES[take.plan.kind])
        self._tracker.reset()
        self._take, self._samples = take, []
        return [{"type": "recording"}]

    def _cancel(self, contributor: Contributor, request: _Request) -> list[Message]:
        self._take, self._samples = None, []
        return []

    def _keep(self, contributor: Contributor, request: _Request) -> list[Message]:
        take, samples = self._take, self._samples
        if not (take and samples):
            raise HandspanError("That take is no longer here; record it again.")
        signer = contributor.keep(take, samples)
        self._cancel(contributor, request)
        reply: Message = {"type": "kept", "take": take.name}
        if contributor.collection.gives_files:
            reply["file"] = _file(take, samples, signer)
        return [reply]

    def _withdraw(self, contributor: Contributor, request: _Request) -> list[Message]:
        self._cancel(contributor, request)
        return [{"type": "withdrawn", "takes": contributor.withdraw()}]


def _state(contributor: Contributor) -> Message:
    collection, dataset = contributor.collection, Dataset(contributor.collection.folder)
    own = contributor.own([*dataset.deleted, *dataset.samples])
    return {
        "type": "state",
        "title": collection.name,
        "kind": collection.kind,
        "seconds": TAKE_SECONDS[collection.kind],
        "signs": collection.signs,
        "done": contributor.takes_of_each_sign(dataset.samples),
        "wanted": contributor.takes_wanted,
        "may_record": contributor.may_record,
        "gives_examples": contributor.gives_examples,
        "gives_files": collection.gives_files,
        "name": own[-1].signer if own else "",
        "lines": LINES,
    }


def _file(take: Take, samples: list[Landmarks], signer: str) -> dict[str, Any]:
    """As a file of taught signs, which the page joins to those of the other takes."""
    content = json.loads(examples_to_json(Example(take.plan.label, sample) for sample in samples))
    return content | {"examples": [row | {"signer": signer, "take": take.name} for row in content["examples"]]}
