"""Who is in view, by their faces, and which of them is the signer."""

import math
from dataclasses import dataclass

from handspan.landmarks.fast.regions import Region

# Lengths are in face widths, which makes them the same at any distance.
_CHEST_DEPTH, _REACH, _REST_DEPTH = 1.3, 2.5, 3.0
_SIGNING_SPACE = 6.5
_FACE_PER_HAND_CROP = 0.7
# A signer reaches across a neighbour, so they may fit a hand this much worse and still own it: when idle, when
# signing, and when it has been theirs all along.
_LEADS = (0.2, 0.5, 0.9)
_REMEMBERED_SECONDS = 3.0  # a hand may hide a face for a while
# Someone this many times as prominent as another is clearly in front of them.
_IN_FRONT = 1.5
# How long the signer must have been idle before someone takes over: from beside them, and from behind.
_PATIENCE_SECONDS, _LONG_PATIENCE_SECONDS = 2.0, 5.0


@dataclass(eq=False)
class Person:
    face: Region
    seen_at: float
    prominence: float = 0  # higher for a face that is nearer, and more central
    hand: Region | None = None  # where a raised hand of theirs last moved to
    moved_at: float = -math.inf

    @property
    def signing_space(self) -> Region:
        return Region(self._chest, self.face.right * _SIGNING_SPACE)

    @property
    def _chest(self) -> complex:
        return self.face.centre + 1j * _CHEST_DEPTH * self.face.side

    def misfit(self, hand: Region) -> float:
        """Low for a hand within reach, and of the size that goes with this face."""
        wrong_size = abs(math.log(_FACE_PER_HAND_CROP * hand.side / self.face.side))
        return abs(hand.centre - self._chest) / self.face.side / _REACH + 2 * max(0, wrong_size - 0.3)

    def has_signed(self, hand: Region, time: float) -> bool:
        """Whether it is raised and has moved: a chin resting on a hand is no signing."""
        is_raised = (hand.centre - self.face.centre).imag < _REST_DEPTH * self.face.side
        if is_raised and not (self.hand and self.hand.is_near(hand, 0.1)):
            self.hand, self.moved_at = hand, time
        return self.moved_at == time


class People:
    """The signer is the most prominent person, until another one signs while they do not."""

    def __init__(self) -> None:
        self.signer: Person | None = None
        self.others: list[Person] = []
        self._chosen_at = -math.inf

    def update(self, faces: list[Region], whole: Region, time: float) -> None:
        everyone = [self.signer, *self.others] if self.signer else []
        for face in faces:
            known = min(everyone, key=lambda person: abs(person.face.centre - face.centre), default=None)
            if known and known.face.is_near(face, 0.5 if known.seen_at == time else 1.2):
                known.face, known.seen_at = face, time
            else:
                everyone.append(Person(face, time))
        everyone = [person for person in everyone if time - person.seen_at < _REMEMBERED_SECONDS]
        for person in everyone:
            person.prominence = person.face.side * (1 - abs((person.face.centre - whole.centre).real) / whole.side)
        if not (self.signer and self.signer.hand and self.signer in everyone):
            likeliest = max(
                everyone, key=lambda one: one.prominence * (1.15 if one is self.signer else 1), default=None
            )
            self._choose(likeliest, everyone, time)
        self.others = [person for person in everyone if person is not self.signer]

    def owner(self, hand: Region, lead: float = _LEADS[0]) -> Person | None:
        if not self.signer or not self.others:
            return self.signer
        return min((self.signer, *self.others), key=lambda person: person.misfit(hand) - lead * (person is self.signer))

    def is_signers(self, hand: Region, time: float, was_signers: bool = False) -> bool:
        """Whether to follow this hand. Seeing it may make its owner the signer."""
        is_active = bool(self.signer and time - self.signer.moved_at < _PATIENCE_SECONDS)
        if owner := self.owner(hand, _LEADS[2 if was_signers else is_active]):
            self.notice(owner, hand, time)
        return owner is self.signer

    def notice(self, owner: Person, hand: Region, time: float) -> None:
        if owner.has_signed(hand, time) and self.signer and owner in self.rivals(time):
            self._choose(owner, [self.signer, *self.others], time)

    def rivals(self, time: float) -> list[Person]:
        """Those who would become the signer by signing now."""
        return [other for other in self.others if self.signer and self._gives_way(self.signer, other, time)]

    def is_someone_else(self, nose: complex) -> bool:
        if not self.signer:
            return False
        from_signer = abs(nose - self.signer.face.centre)
        return any(abs(nose - other.face.centre) < min(from_signer, other.face.side) for other in self.others)

    def _gives_way(self, signer: Person, other: Person, time: float) -> bool:
        if other.prominence > _IN_FRONT * signer.prominence:
            return True
        if signer.prominence > _IN_FRONT * other.prominence:
            return time - max(signer.moved_at, self._chosen_at) > _LONG_PATIENCE_SECONDS
        return time - signer.moved_at > _PATIENCE_SECONDS

    def _choose(self, signer: Person | None, everyone: list[Person], time: float) -> None:
        if signer is not self.signer:
            self.signer, self._chosen_at = signer, time
            self.others = [person for person in everyone if person is not signer]
