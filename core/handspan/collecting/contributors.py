"""One person's part in a collection. They are known by a secret that their browser keeps, and need no account.

A digest of the secret begins the name of each of their takes. So nothing is stored about them but their samples,
and they can withdraw those even after the owner has corrected their name.
"""

import hashlib
import re
import secrets
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from handspan import housekeeping
from handspan.collecting.collection import Collection
from handspan.datasets import Dataset, DatasetWriter, Kind, Sample
from handspan.datasets.importing.entries import Entry
from handspan.datasets.recording import Take, TakePlan
from handspan.datasets.store import FRAMES
from handspan.errors import HandspanError
from handspan.labels import Spellings, has_dotless_i, identity, tidy
from handspan.landmarks import DEFAULT_TRACKER, Landmarks
from handspan.landmarks.activity import frames_at, signing_part

COUNTDOWN = 3
TAKE_SECONDS: dict[Kind, float] = {"still": 2, "clip": 4}
STILLS_PER_TAKE = 6  # neighbouring frames add little
_MARGIN_SECONDS = 0.5  # of a clip, kept before and after the sign

# What one link takes.
MAX_CONTRIBUTORS, MAX_MEGABYTES, MAX_TAKES_A_MINUTE, MAX_NAME_LENGTH = 200, 2000, 400, 40
SPARE_TAKES = 3  # of each sign from each person, beyond those asked for

_recent_takes: dict[Path, deque[float]] = defaultdict(lambda: deque(maxlen=MAX_TAKES_A_MINUTE))


def take_samples(recorded: Landmarks, kind: Kind) -> list[Landmarks]:
    """What is kept of a recording: a few stills from all through it, or the clip less its idle ends."""
    if kind == "clip":
        first, last = signing_part(recorded).times[[0, -1]]
        clip = recorded[(recorded.times >= first - _MARGIN_SECONDS) & (recorded.times <= last + _MARGIN_SECONDS)]
        return [Landmarks(clip.points, clip.times - clip.times[0])]
    spread = recorded[np.unique(frames_at(recorded.times, (np.arange(STILLS_PER_TAKE) + 0.5) / STILLS_PER_TAKE))]
    shown = spread if spread.has_hand.any() else recorded[recorded.has_hand][:1]
    return [*map(Landmarks.from_still, shown.points[shown.has_hand])]


def _mark(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:16] + "."


def is_contributed(sample: Sample) -> bool:
    return bool(re.search(r"[0-9a-f]{16}\.[0-9a-f]{8}$", sample.take))


def examples_in(collection: Collection, dataset: Dataset) -> dict[str, Sample]:
    """The owner's latest take of each sign."""
    mark, listed = _mark(collection.examples_secret), Spellings(collection.signs)
    return {listed(sample.label): sample for sample in dataset.samples if sample.take.startswith(mark)}


class Contributor:
    def __init__(self, collection: Collection, token: str, secret: str) -> None:
        if len(secret) < 16:
            raise HandspanError("This personal link is cut short; copy all of it.")
        self.collection, self._token, self._mark = collection, token, _mark(secret)
        self.gives_examples = self._mark == _mark(collection.examples_secret)

    @property
    def may_record(self) -> bool:
        return self.gives_examples or self.collection.takes_recordings(self._token)

    @property
    def takes_wanted(self) -> int:
        return 1 if self.gives_examples else self.collection.takes_per_sign

    def own(self, samples: Iterable[Sample]) -> list[Sample]:
        return [sample for sample in samples if sample.take.startswith(self._mark)]

    def takes_of_each_sign(self, samples: Iterable[Sample]) -> list[int]:
        listed = Spellings(self.collection.signs)
        counts = Counter(label for label, _ in {(listed(s.label), s.take) for s in self.own(samples)})
        return [counts[sign] for sign in self.collection.signs]

    def begin(self, sign: str, name: str) -> Take:
        """Nothing is stored until it is kept."""
        self._check(Dataset(self.collection.folder), sign, name)
        kind = self.collection.kind
        plan = TakePlan(self.collection.name, kind, sign, tidy(name), COUNTDOWN, TAKE_SECONDS[kind])
        return Take(plan, self._mark + secrets.token_hex(4))

    def keep(self, take: Take, samples: Sequence[Landmarks]) -> str:
        """Returns the name that it is stored under."""
        with self.collection.changing() as self.collection:
            dataset, recent = Dataset(self.collection.folder), _recent_takes[self.collection.folder]
            self._check(dataset, take.plan.label, take.plan.signer)
            if len(recent) == recent.maxlen and time.monotonic() - recent[0] < 60:
                raise HandspanError("Too many takes are arriving by this link; wait a minute, and keep it then.")
            recent.append(time.monotonic())
            signer = self._signer(dataset, take.plan.signer)
            with DatasetWriter(dataset.name, dataset.kind, keep_case=has_dotless_i(self.collection.signs)) as writer:
                for sample in samples:
                    # As an import would key it, so that their own file of it is not added a second time.
                    key = Entry("", landmarks=sample).digest()
                    writer.add(sample, take.plan.label, key, DEFAULT_TRACKER, signer, take=take.name)
        return signer

    def withdraw(self) -> int:
        """Erase all their takes, rejected ones too. Returns how many there were."""
        with self.collection.changing() as collection:
            dataset = Dataset(collection.folder)
            if own := self.own([*dataset.samples, *dataset.deleted]):
                housekeeping.erase(dataset, [sample.id for sample in own])
            collection.accepted = [take for take in collection.accepted if not take.startswith(self._mark)]
        return len({sample.take for sample in own})

    def _check(self, dataset: Dataset, sign: str, name: str) -> None:
        stored = [*dataset.samples, *dataset.deleted]
        if not self.may_record:
            raise HandspanError("This link is closed, so it takes no more recordings.")
        if sign not in self.collection.signs:
            raise HandspanError("That sign is no longer on the list; reload the page.")
        if not 0 < len(tidy(name)) <= MAX_NAME_LENGTH:
            raise HandspanError(f"Give a name or an alias of at most {MAX_NAME_LENGTH} characters.")
        if self.takes_of_each_sign(stored)[self.collection.signs.index(sign)] >= self.takes_wanted + SPARE_TAKES:
            raise HandspanError("You have recorded this sign as often as the link allows; go on to another.")
        if not self.own(stored) and len({sample.signer for sample in stored}) >= MAX_CONTRIBUTORS:
            raise HandspanError(f"This link is full: it takes at most {MAX_CONTRIBUTORS} people.")
        if (dataset.folder / FRAMES).stat().st_size >= MAX_MEGABYTES * 2**20:
            raise HandspanError(f"This link is full: it takes at most {MAX_MEGABYTES:,} MB.")

    def _signer(self, dataset: Dataset, name: str) -> str:
        """Two people who give one name are kept apart, and neither is told of the other."""
        stored = [*dataset.deleted, *dataset.samples]
        if own := self.own(stored):
            return own[-1].signer
        taken = {*map(identity, {sample.signer for sample in stored})}
        names = (f"{name} ({number})" if number > 1 else name for number in count(1))
        return next(name for name in names if identity(name) not in taken)
