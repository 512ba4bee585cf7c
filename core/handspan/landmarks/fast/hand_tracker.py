import math
from dataclasses import dataclass

from handspan.landmarks.fast.detectors import find_palms
from handspan.landmarks.fast.hand import NEARER, PRESENT, Hand
from handspan.landmarks.fast.people import Person
from handspan.landmarks.fast.picture import Picture
from handspan.landmarks.fast.regions import Region
from handspan.landmarks.fast.room import Room
from handspan.landmarks.fast.stillness import Thumbnail
from handspan.landmarks.fast.stills import find_hands
from handspan.landmarks.points import LEFT_HAND, RIGHT_HAND, Points, no_points
from handspan.landmarks.tracker import Pixels, Tracker

# Seconds between palm searches, with no hand in view, one and two. A search costs as much as two hands.
_SEARCH_INTERVALS = (0.09, 0.6, 1.0)
# While nothing is found and nothing moves, searches are this far apart.
_QUIET_INTERVAL, _QUIET_CHANGE = 0.3, 0.12
# However closely it is looking elsewhere, the whole picture is searched this often.
_OVERVIEW_INTERVAL = 1.0
# For this long after a hand is lost, or its rough shape is seen, it is searched for in every frame.
_ALERT_SECONDS = 0.09
# And for this long, every other search is of the place where it was.
_MISSED_SECONDS = 2.0
# A hand that is being followed is given the benefit of the doubt, as when it blurs.
_STILL_PRESENT = 0.3
# The landmark network will follow a fold in a shirt once it has been shown one. So a new hand is on trial until the
# palm detector has seen it this many times more than it has missed it, and is dropped at as many the other way.
_TRIAL = 3
# In a poor picture the palm detector misses real hands too, and this presence counts as a sighting.
_SURE = 0.95
# A view around a hand is this many of its crops wide. Each search differs, so that a miss is not repeated.
_SURROUNDINGS = (3.0, 4.0, 2.4)


@dataclass(eq=False)
class _Track:
    hand: Hand
    leftness: float
    sightings: int = 0
    owner: Person | None = None


class HandTracker(Tracker):
    scope = "hands"

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._tracks: list[_Track] = []
        self._room, self.problem = Room(), None
        self._searched_at = self._alerted_at = self._lost_at = self._overview_at = -math.inf
        self._lost: Region | None = None
        self._searches = self._quiet_searches = self._overviews = 0
        self._quiet: Thumbnail | None = None

    def find(self, pixels: Pixels) -> Points:
        hands, self.problem = find_hands(pixels)
        return _arranged([_Track(hand, hand.leftness) for hand in hands], len(pixels))

    def track(self, pixels: Pixels, time: float) -> Points:
        if not self._room.goes_on(pixels, time):
            self.reset()
        picture = self._room.picture(pixels, time, self._regions())
        before, self._tracks = self._tracks, []
        for track in before:
            hand = track.hand.followed(picture, time)
            followed = _Track(hand, 0.7 * track.leftness + 0.3 * hand.leftness, track.sightings, track.owner)
            if not self._keep(followed, _STILL_PRESENT, time):
                self._alerted_at = time
                if track.sightings >= _TRIAL:
                    self._lost, self._lost_at = track.hand.region, time
        is_alert = len(self._tracks) < 2 and time - self._alerted_at < _ALERT_SECONDS
        is_due = time - self._searched_at >= _SEARCH_INTERVALS[len(self._tracks)]
        is_on_trial = any(track.sightings < _TRIAL for track in self._tracks)
        if is_alert or is_on_trial or (is_due and not self._can_wait(picture, time)):
            self._search(picture, time)
        self.problem = self._room.problem(self._regions(), time)
        return _arranged(self._tracks, len(pixels))

    def _regions(self) -> list[Region]:
        return [track.hand.region for track in self._tracks]

    def _can_wait(self, picture: Picture, time: float) -> bool:
        """Whether the signer, with no hand in view, has not moved through several searches."""
        if self._tracks or not (signer := self._room.people.signer):
            return False
        is_still = self._quiet and self._quiet.drift(picture.pixels, time) is not None
        if is_still and self._quiet_searches >= _TRIAL and time - self._searched_at < _QUIET_INTERVAL:
            return True
        self._quiet_searches = self._quiet_searches + 1 if is_still else 0
        self._quiet = Thumbnail(picture.pixels, signer.signing_space, _QUIET_CHANGE, time + 1)
        return False

    def _search(self, picture: Picture, time: float) -> None:
        view = self._next_view(picture, time)._replace(mirrored=self._searches // 2 % 2 == 1)
        palms = find_palms(picture, view, self._room.exposure(picture, view, self._searches % 3 == 1), 0.3)
        self._searched_at, self._searches = time, self._searches + 1
        self._judge(picture, view, palms)
        for palm in palms:
            if self._has_room_for(palm):
                self._try(picture, palm, PRESENT, time)
        # With no face in view, the hand may be the whole picture.
        is_empty = not self._tracks and not self._room.people.signer
        if is_empty and self._searches % 2 and picture.is_poor(picture.whole):
            self._try(picture, picture.whole.varied(1 if self._searches % 4 == 1 else 0.7), _SURE, time)

    def _judge(self, picture: Picture, view: Region, palms: list[Region]) -> None:
        for track in self._tracks:
            region = track.hand.region
            if track.sightings < _TRIAL and view.is_near(region, 0.5):
                is_seen = any(palm.is_near(region, 0.2) for palm in palms)
                track.sightings += 1 if is_seen or (track.hand.presence > _SURE and picture.is_poor(region)) else -1
        self._tracks = [track for track in self._tracks if track.sightings > -_TRIAL]

    def _has_room_for(self, palm: Region) -> bool:
        regions = self._regions()
        if any(palm.is_near(region, 0.2) or region.side > NEARER * palm.side for region in regions):
            return False
        return len(regions) < 2 or palm.side > NEARER * min(region.side for region in regions)

    def _try(self, picture: Picture, region: Region, least: float, time: float) -> None:
        hand = Hand.read(picture, region)
        # A crop that only catches part of a hand that is already followed would give a second, twisted copy of it.
        if hand.presence <= PRESENT or not self._has_room_for(hand.region):
            return
        self._room.look_for_owner(picture, hand.region, time)
        if self._room.people.is_signers(hand.region, time):
            hand = Hand.read(picture, hand.region)
            if self._has_room_for(hand.region) and self._keep(_Track(hand, hand.leftness), least, time):
                self._alerted_at = time  # the other hand often follows

    def _next_view(self, picture: Picture, time: float) -> Region:
        turn, whole, people = self._searches, picture.whole, self._room.people
        surroundings = _SURROUNDINGS[turn % len(_SURROUNDINGS)]
        stepped_back = whole.varied(1.8)  # for a hand so close that it fills the picture
        if time - self._overview_at >= _OVERVIEW_INTERVAL and time != self._lost_at:
            self._overview_at, self._overviews = time, self._overviews + 1
            return whole if self._overviews % 3 != 2 else stepped_back
        if on_trial := [track.hand.region for track in self._tracks if track.sightings < _TRIAL]:
            return _around(on_trial[turn % len(on_trial)], surroundings)
        if self._lost and len(self._tracks) < 2 and time - self._lost_at < _MISSED_SECONDS:
            if time == self._lost_at or turn % 2:
                return _around(self._lost, surroundings)
            turn //= 2
        if people.signer:
            spaces = [person.signing_space for person in (people.signer, *people.rivals(time))]
            own, *rivals = (space if space.side < whole.side else whole for space in spaces)
            views = (own, *rivals[:2], own.varied(0.8), own if self._tracks or turn % 2 else stepped_back)
            return views[turn % len(views)]
        if self._tracks:
            hand = self._tracks[0].hand.region
            return stepped_back if hand.side > picture.height else (whole, _around(hand, 5))[turn % 2]
        tiles = Region.tiles(picture.pixels)
        return (whole, stepped_back, tiles[turn // 4 % len(tiles)], whole.varied(2.6))[turn % 4]

    def _keep(self, track: _Track, least: float, time: float) -> bool:
        hand = track.hand
        if hand.presence <= least or any(hand.is_same(other.hand) for other in self._tracks):
            return False
        people = self._room.people
        if not people.is_signers(hand.region, time, was_signers=track.owner is people.signer):
            return False
        track.owner = people.signer
        self._tracks.append(track)
        smallest, *larger = sorted(self._tracks, key=lambda kept: kept.hand.region.side)
        if len(larger) > 1 or any(
            kept.sightings >= _TRIAL and kept.hand.region.side > NEARER * smallest.hand.region.side for kept in larger
        ):
            self._tracks.remove(smallest)
        return True


def _around(hand: Region, crops: float) -> Region:
    return Region(hand.centre, crops * hand.side / 2)


def _arranged(tracks: list[_Track], height: int) -> Points:
    points = no_points("hands")
    if len(tracks) == 1:
        points[LEFT_HAND if tracks[0].leftness > 0.5 else RIGHT_HAND] = tracks[0].hand.points(height)
    elif tracks:
        right, left = sorted(tracks, key=lambda track: track.leftness)
        points[LEFT_HAND], points[RIGHT_HAND] = left.hand.points(height), right.hand.points(height)
    return points
