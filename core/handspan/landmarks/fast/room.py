"""What a stream knows of its room: the people, the light and the camera, and why nothing can be seen."""

import math

from handspan.landmarks.fast.detectors import find_faces
from handspan.landmarks.fast.people import People
from handspan.landmarks.fast.picture import Exposure, Flaws, Picture, brightness
from handspan.landmarks.fast.regions import Region
from handspan.landmarks.tracker import Pixels, Problem

# Seconds between looks for faces: with something in view, and with nothing.
_SURVEY_INTERVAL, _EMPTY_SURVEY_INTERVAL = 1.0, 0.2
_FLAWS_INTERVAL = 2.0
# For this long after a hand was seen, it is taken to be lowered rather than hidden.
_PROVEN_SECONDS = 5.0
# The face detector is sure of a face down to this share of its view.
_SMALLEST_FACE = 1 / 16
_STRANGE_HAND = 1.2
# Below these, in pixels and in levels, too little is left of fingers to tell them apart.
_FEWEST_FACE_PIXELS, _FEWEST_HAND_CROP_PIXELS = 24, 32
_DARKEST_SKIN, _DARK_ROOM, _WASHED_OUT = 10, 40, 250


class Room:
    def __init__(self) -> None:
        self.people = People()
        self._flaws = Flaws()
        self._surveyed_at = self._measured_at = self._time = self._hand_seen_at = -math.inf
        self._shape: tuple[int, ...] | None = None
        self._surveys = 0
        self._outlook: Problem | None = None

    def goes_on(self, pixels: Pixels, time: float) -> bool:
        """Whether this frame can follow the last: a phone may be turned, or a clock start again."""
        return self._shape in (None, pixels.shape) and time >= self._time

    def picture(self, pixels: Pixels, time: float, hands: list[Region]) -> Picture:
        """`hands` are those being followed."""
        self._shape, self._time = pixels.shape, time
        is_empty = not hands and not self.people.signer
        if time - self._surveyed_at >= (_EMPTY_SURVEY_INTERVAL if is_empty else _SURVEY_INTERVAL):
            tiles = Region.tiles(pixels) if is_empty else []
            if tiles and self._surveys:  # all of them only at first, when a clip may be over in a second
                tiles = [tiles[self._surveys // 2 % len(tiles)]]
            return self.survey(pixels, time, hands, tiles)
        return Picture(pixels, self._flaws)

    def exposure(self, picture: Picture, view: Region, for_shadows: bool = False) -> Exposure:
        """For the signer's skin, if there is a signer."""
        if signer := self.people.signer:
            return Exposure.for_skin(picture.pixels, signer.face.varied(1.5))
        return Exposure.for_view(picture.pixels, view, for_shadows)

    def look_for_owner(self, picture: Picture, hand: Region, time: float) -> None:
        """A hand that fits no known face may belong to one that was too small to find in the whole picture."""
        owner = self.people.owner(hand)
        if owner and owner.misfit(hand) > _STRANGE_HAND and hand.side < owner.face.side:
            view = Region(hand.centre, 4 * hand.side)
            faces = find_faces(picture, view, Exposure.for_skin(picture.pixels, hand))
            self.people.update([face for face in faces if not face.is_near(hand, 0.2)], picture.whole, time)

    def problem(self, hands: list[Region], time: float) -> Problem | None:
        if hands:
            self._hand_seen_at = time
            return "come closer" if max(hand.side for hand in hands) < _FEWEST_HAND_CROP_PIXELS else None
        is_proven = time - self._hand_seen_at < _PROVEN_SECONDS and self._outlook != "too dark"
        return None if is_proven else self._outlook

    def survey(self, pixels: Pixels, time: float, hands: list[Region], tiles: list[Region]) -> Picture:
        """Looks for faces, in `tiles` too if the whole picture shows none, and measures the camera."""
        picture, before = Picture(pixels, self._flaws), self.people.signer
        faces = self._faces(picture, picture.whole)
        if before and before.face.side < _SMALLEST_FACE * picture.whole.side:
            faces += self._faces(picture, before.signing_space.varied(2))
        faces = faces or [face for tile in tiles for face in self._faces(picture, tile)]
        # A fist can pass for a face.
        faces = [
            f for f in faces if (before and before.face.is_near(f, 1)) or not any(f.is_near(h, 0.2) for h in hands)
        ]
        self.people.update(faces, picture.whole, time)
        self._surveyed_at, self._surveys = time, self._surveys + 1
        signer = self.people.signer
        outlook, self._outlook = self._outlook, _outlook(picture, signer.face if signer else None)
        if signer is not before or outlook != self._outlook or time - self._measured_at >= _FLAWS_INTERVAL:
            view = signer.signing_space if signer else picture.whole
            face = signer.face if signer and signer.seen_at == time else None
            self._flaws, self._measured_at = Flaws.measure(pixels, view, face), time
        return Picture(pixels, self._flaws)

    def _faces(self, picture: Picture, view: Region) -> list[Region]:
        if self.people.signer and view != picture.whole:
            return find_faces(picture, view, self.exposure(picture, view))
        return find_faces(picture, view, Exposure.for_view(picture.pixels, view, self._surveys % 2 == 1))


def _outlook(picture: Picture, face: Region | None) -> Problem | None:
    """What would keep a raised hand from being seen."""
    if not face:
        if brightness(picture.pixels, picture.whole, 97) < _DARK_ROOM:
            return "too dark"
        return "too bright" if brightness(picture.pixels, picture.whole, 20) > _WASHED_OUT else "nobody in view"
    if brightness(picture.pixels, face.varied(0.5), 60) < _DARKEST_SKIN:
        return "too dark"
    if face.side < _FEWEST_FACE_PIXELS:
        return "come closer"
    return "move back" if face.side > 0.6 * picture.height else None
