import math
from itertools import product

import numpy as np

from handspan.landmarks.activity import raised_wrists
from handspan.landmarks.fast import networks
from handspan.landmarks.fast.arm import Arm
from handspan.landmarks.fast.detectors import find_palms, find_persons, person_region
from handspan.landmarks.fast.hand import PRESENT, Hand, as_points
from handspan.landmarks.fast.people import Person
from handspan.landmarks.fast.picture import Exposure, Picture
from handspan.landmarks.fast.regions import Region
from handspan.landmarks.fast.room import Room
from handspan.landmarks.fast.stillness import Thumbnail
from handspan.landmarks.points import FACE, LEFT_HAND, POSE, RIGHT_HAND, Points, no_points
from handspan.landmarks.skeleton import FACE_MESH_INDICES, NOSE, WRISTS
from handspan.landmarks.tracker import Pixels, Tracker

# Hands are read in every frame. The trunk and face move slowly, and keep their last reading in between.
_POSE_INTERVAL = 0.095
_FACE_INTERVAL = 0.095
_PERSON_INTERVAL = 0.3
_OTHERS_INTERVAL = 0.12
_STILL_CHANGE, _STILL_SECONDS, _SETTLING_POSES = 0.07, 0.4, 2
# Where the pose says that there is a hand, a faint one is believed, and a doubtful one is looked for again.
_FAINT, _DOUBTFUL = 0.2, 0.8
_POSE_POINTS = POSE.stop - POSE.start
_CONTOURS = np.array(FACE_MESH_INDICES)


class BodyTracker(Tracker):
    scope = "body"

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._room, self.problem = Room(), None
        self._watched_at, self._watches = -math.inf, 0
        self._forget_person()

    def _forget_person(self) -> None:
        self._points = no_points("body")
        self._person: Region | None = None
        self._face: Region | None = None
        self._joints: list[complex] = []
        self._thumbnail: Thumbnail | None = None
        self._poses = 0
        self._hands: list[Hand | None] = [None, None]  # left, right
        self._posed_at = self._faced_at = self._searched_at = -math.inf

    def find(self, pixels: Pixels) -> Points:
        self.reset()
        self.track(pixels, 0)
        points, problem = self.track(pixels, 0.5), self.problem  # again, from the crops that the first reading implies
        self.reset()
        self.problem = problem
        return points

    def track(self, pixels: Pixels, time: float) -> Points:
        if not self._room.goes_on(pixels, time):
            self.reset()
        picture = self._room.picture(pixels, time, self._regions())
        if self._joints and self._room.people.is_someone_else(self._joints[NOSE]):
            self._forget_person()
        before, least = self._hands, _FAINT if self._joints else PRESENT
        self._hands = [_if_present(hand.followed(picture, time), least) if hand else None for hand in before]
        has_lost_hand = self._hands.count(None) > before.count(None)
        is_due = time - self._posed_at >= _POSE_INTERVAL or self._is_hand_expected(time)
        if has_lost_hand or (is_due and not self._is_still(picture, time)):
            self._read_pose(picture, time)
            self._match_hands_to_wrists(picture, time)
        if time - self._faced_at >= _FACE_INTERVAL:
            self._read_face(picture, time)
        self._watch_others(picture, time)
        for group, hand in zip((LEFT_HAND, RIGHT_HAND), self._hands, strict=True):
            self._points[group] = hand.points(len(pixels)) if hand else np.nan
        problem = self._room.problem(self._regions(), time)
        self.problem = None if problem == "nobody in view" and self._joints else problem
        return self._points.copy()

    def _regions(self) -> list[Region]:
        return [hand.region for hand in self._hands if hand]

    def _watch_others(self, picture: Picture, time: float) -> None:
        """While the signer's own hands are down, any other raised hand may make its owner the signer."""
        people, own = self._room.people, self._regions()
        if not people.signer or not people.others:
            return
        for region in own:
            people.notice(people.signer, region, time)
        rivals = people.rivals(time)
        if not rivals or time - self._watched_at < _OTHERS_INTERVAL:
            return
        self._watched_at, self._watches = time, self._watches + 1
        rival = rivals[self._watches % len(rivals)]
        view = rival.signing_space
        for palm in find_palms(picture, view, Exposure.for_skin(picture.pixels, rival.face.varied(1.5)), PRESENT):
            is_theirs = min(people.others, key=lambda other: other.misfit(palm), default=None) is rival
            if is_theirs and not self._is_at_wrist(palm) and (hand := _if_present(Hand.read(picture, palm))):
                people.notice(rival, hand.region, time)

    def _is_at_wrist(self, palm: Region) -> bool:
        return any(abs(self._joints[wrist] - palm.centre) < 0.7 * palm.side for wrist in WRISTS if self._joints)

    def _is_hand_expected(self, time: float) -> bool:
        """Whether a wrist is in plain view without its hand: blurred by speed, so worth another look soon."""
        return time - self._posed_at >= _POSE_INTERVAL / 3 and any(
            hand is None and self._points[POSE][wrist, 3] > 0.6 and self._points[POSE][wrist, 1] < 0.95
            for hand, wrist in zip(self._hands, WRISTS, strict=True)
        )

    def _is_still(self, picture: Picture, time: float) -> bool:
        """Whether the signer has not moved since their pose was last read."""
        if not (signer := self._room.people.signer) or not self._joints:
            return False
        drift = self._thumbnail.drift(picture.pixels, time) if self._thumbnail else None
        if drift is not None and abs(drift) < 0.02 * signer.face.side:
            return True
        # A pose that has only just been found is still settling.
        if self._poses >= _SETTLING_POSES:
            self._thumbnail = Thumbnail(picture.pixels, signer.signing_space, _STILL_CHANGE, time + _STILL_SECONDS)
        return False

    def _exposure(self, picture: Picture) -> Exposure:
        if self._face:
            return Exposure.for_skin(picture.pixels, self._face)
        return self._room.exposure(picture, picture.whole)

    def _read_pose(self, picture: Picture, time: float) -> None:
        self._posed_at = time
        if self._person and self._read_pose_in(picture, self._person):
            self._poses += 1
            return
        self._thumbnail, self._poses = None, 0
        if self._joints or time - self._searched_at >= _PERSON_INTERVAL:
            self._searched_at = time
            if any(self._read_pose_in(picture, region) for region in self._likely_bodies(picture)):
                return
        self._person, self._joints, self._points[POSE] = None, [], np.nan

    def _likely_bodies(self, picture: Picture) -> list[Region]:
        signer, view = self._room.people.signer, picture.whole
        if not signer:
            return [body for _, body in find_persons(picture, view, self._exposure(picture))[:1]]
        if self._room.people.others or signer.signing_space.side < view.side / 2:
            view = signer.signing_space.varied(1.2)
        found = find_persons(picture, view, self._exposure(picture))
        own = [body for face, body in found if abs(face - signer.face.centre) < signer.face.side]
        # The face may have moved since it was seen, or be one that the person detector does not know.
        anyone = [body for face, body in found if not self._room.people.is_someone_else(face)]
        return [*(own or anyone)[:1], _body_below(signer)]

    def _read_pose_in(self, picture: Picture, region: Region) -> bool:
        in_crop, presence = networks.POSE(picture, region, self._exposure(picture))
        if presence[0] < PRESENT:
            return False
        in_crop, size = in_crop.reshape(-1, 5), networks.POSE.size  # x, y, z, visibility, presence
        xy = region.locate(in_crop, size)
        self._joints = xy.tolist()
        pose = as_points(xy, in_crop[:, 2] * region.side / size, picture.height)
        pose[:, 3] = 1 / (1 + np.exp(-in_crop[:, 3].clip(-30, 30)))
        self._points[POSE] = pose[:_POSE_POINTS]
        self._person = person_region(*self._joints[_POSE_POINTS : _POSE_POINTS + 2])
        return True

    def _match_hands_to_wrists(self, picture: Picture, time: float) -> None:
        if not self._joints:
            self._find_hands_without_body(picture, time)
            return
        arms = [Arm(self._joints, side) for side in (0, 1)]
        followed, self._hands = [hand for hand in self._hands if hand], [None, None]
        # A crop can slide onto the other hand when they cross, so the pose decides which is which.
        for side, hand in sorted(product((0, 1), followed), key=lambda pair: arms[pair[0]].gap(pair[1])):
            if arms[side].fits(hand):
                self._place(side, hand)
        for side, arm in enumerate(arms):
            if self._hands[side] is None and self._points[POSE][WRISTS[side], 3] >= 0.1:
                self._place(side, _if_present(arm.hand(picture, self._exposure(picture))))
        for side in np.flatnonzero(raised_wrists(self._points)).tolist():
            if self._presence(side) <= _DOUBTFUL:
                self._look_again(picture, side, arms[side])

    def _look_again(self, picture: Picture, side: int, arm: Arm) -> None:
        for hand in arm.other_readings(picture, self._exposure(picture)):
            if hand.presence > self._presence(side) and arm.fits(hand) and not self._is_other_hand(side, hand):
                self._hands[side] = hand
            if self._presence(side) > PRESENT:
                return

    def _presence(self, side: int) -> float:
        return hand.presence if (hand := self._hands[side]) else _FAINT

    def _is_other_hand(self, side: int, hand: Hand) -> bool:
        return bool((other := self._hands[1 - side]) and hand.is_same(other))

    def _place(self, side: int, hand: Hand | None) -> None:
        if hand and self._hands[side] is None and not self._is_other_hand(side, hand):
            self._hands[side] = hand

    def _find_hands_without_body(self, picture: Picture, time: float) -> None:
        if self._hands[0] and self._hands[1] and self._hands[0].is_same(self._hands[1]):
            self._hands[0] = None
        if None in self._hands:
            for palm in find_palms(picture, picture.whole, self._exposure(picture), PRESENT)[:2]:
                if (hand := _if_present(Hand.read(picture, palm))) and self._room.people.is_signers(hand.region, time):
                    self._place(0 if hand.leftness > 0.5 else 1, hand)

    def _read_face(self, picture: Picture, time: float) -> None:
        self._faced_at = time
        if not self._joints:
            self._face, self._points[FACE] = None, np.nan
            return
        nose, left_eye, right_eye = self._joints[0], self._joints[2], self._joints[5]
        if not self._face or abs(self._face.centre - nose) > 0.25 * self._face.side:
            head = Region.around(np.array(self._joints[:11]), (left_eye - right_eye) * -1j, 1.9)
            self._read_face_in(picture, head)
        if self._face:
            self._read_face_in(picture, self._face)

    def _read_face_in(self, picture: Picture, region: Region) -> None:
        in_crop, logit = networks.FACE(picture, region, Exposure.for_skin(picture.pixels, region))
        if logit[0] < 0:
            self._face, self._points[FACE] = None, np.nan
            return
        in_crop, size = in_crop.reshape(-1, 3), networks.FACE.size
        xy = region.locate(in_crop, size)
        self._points[FACE] = as_points(xy[_CONTOURS], in_crop[_CONTOURS, 2] * region.side / size, picture.height)
        self._face = Region.around(xy[_CONTOURS], complex(xy[263] - xy[33]) * -1j, 1.5)  # level with the eyes


def _body_below(person: Person) -> Region:
    """The crop for an upright body of the usual proportions."""
    face = person.face
    return person_region(face.centre + 3.8j * face.side, face.centre - 1j * face.side)


def _if_present(hand: Hand | None, least: float = PRESENT) -> Hand | None:
    return hand if hand and hand.presence > least else None
