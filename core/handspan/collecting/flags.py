"""Why a take may be no good: it was badly tracked, or it is unlike other people's takes of its sign."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from handspan.datasets.alignment import features, mirrored, standardised, warped
from handspan.landmarks import Landmarks
from handspan.landmarks.activity import hands_by_prominence, raised_hands, signing_part
from handspan.landmarks.skeleton import SHOULDERS

_FEWEST_STILLS = 4
_FEWEST_FRAMES_A_SECOND = 7
_LEAST_SEEN = 0.6  # the share of a sign's frames in which a hand is found
_MOST_OUTSIDE = 0.25  # the share of a hand's points beyond the picture's edge
_MOST_UNSTEADY = 0.6  # in the distance of `alignment`

_FEWEST_PEOPLE = 3  # with two, nothing says which is the odd one
_NEIGHBOURS = 3  # other people
_MOST_COMPARED = 48  # takes of a sign that the rest are compared with
# As multiples of the usual distance between two people's takes of that sign.
_FAR, _DOUBTFUL = 2.0, 1.25
_LEAST_USUAL = 0.25  # or where everyone agrees closely, a trifle would stand out
_MUCH_NEARER = 0.8  # to another sign's typical take than to its own


@dataclass(frozen=True, eq=False)
class Shape:
    """A take as `alignment` compares it."""

    features: np.ndarray
    mirrored: np.ndarray


def shape_of(samples: Sequence[Landmarks]) -> Shape:
    track = standardised(samples[len(samples) // 2]).hands
    return Shape(features(track), features(mirrored(track)))


def tracking_problem(samples: Sequence[Landmarks], is_burst: bool = True) -> str:
    """One sentence, or "". Stills are judged only as a burst from a camera: a table's may be in any units."""
    if samples[0].scope == "body":
        return _clip_problem(samples[0])
    if not is_burst:
        return ""
    if len(samples) < _FEWEST_STILLS:
        return "The hand was seen in too few frames; it left the picture, or the connection was slow."
    hands = np.stack([hands_by_prominence(still.points[0])[0] for still in samples])
    # The picture's width is not stored, so its right edge is unknown.
    if ((hands[..., :2] < 0).any(-1) | (hands[..., 1] > 1)).mean() > _MOST_OUTSIDE:
        return "Part of the hand was outside the picture."
    shapes = [shape_of([still]) for still in samples]
    if np.median(_distances(shapes, shapes), 1).max() > _MOST_UNSTEADY:
        return "The handshape changed during the take."
    return ""


def _clip_problem(clip: Landmarks) -> str:
    if np.isnan(clip.pose[:, SHOULDERS, :2]).any((1, 2)).mean() > 0.5:
        return "The shoulders were not in the picture."
    if not raised_hands(clip.points).any():
        return "No hand was raised."
    sign = signing_part(clip)
    if len(sign) < 4 or len(sign) - 1 < _FEWEST_FRAMES_A_SECOND * (sign.times[-1] - sign.times[0]):
        return "Too few frames arrived; the connection, the server or the camera was slow."
    return "The hands were lost for much of the sign." if sign.has_hand.mean() < _LEAST_SEEN else ""


def _distances(these: Sequence[Shape], others: Sequence[Shape]) -> np.ndarray:
    """(these, others), whichever hand each was made with."""
    either = np.stack([shape.features for shape in others] + [shape.mirrored for shape in others])
    distances = warped(np.stack([shape.features for shape in these]), either)[0]
    return distances.reshape(len(these), 2, len(others)).min(1)


# Rejecting a take changes one sign's comparisons, and the page then asks for all of them again.
_remembered_distances = lru_cache(maxsize=256)(_distances)


def outlier_flags(shapes: Sequence[Shape], signs: Sequence[str], people: Sequence[str]) -> list[str]:
    """For each take, a sentence or "". Only other people count, since someone may make the same mistake twice."""

    def of(indices: np.ndarray) -> tuple[Shape, ...]:
        return tuple(shapes[index] for index in indices)

    sign_of, person_of = np.array(signs), np.array(people)
    outlier_score, typical, groups = np.zeros(len(shapes)), {}, {}
    for sign in dict.fromkeys(signs):
        group = np.flatnonzero(sign_of == sign)
        compared = group[np.unique(np.linspace(0, len(group) - 1, _MOST_COMPARED).round().astype(int))]
        names = np.unique(person_of[compared])
        if len(names) < _FEWEST_PEOPLE:
            continue
        distances = _remembered_distances(of(group), of(compared))
        to_people = np.stack([distances[:, person_of[compared] == name].min(1) for name in names], 1)
        to_people[person_of[group][:, None] == names] = np.inf
        # Of the nearest only: a sign may have two accepted forms.
        apart = np.sort(to_people, 1)[:, : min(_NEIGHBOURS, len(names) // 2)].mean(1)
        outlier_score[group] = apart / max(float(np.median(apart)), _LEAST_USUAL)
        typical[sign], groups[sign] = shapes[int(group[apart.argmin()])], group
    found = [""] * len(shapes)
    for position, (sign, group) in enumerate(groups.items()):
        if len(doubtful := group[outlier_score[group] > _DOUBTFUL]):
            to_signs = _remembered_distances(of(doubtful), tuple(typical.values()))
            for index, row in zip(doubtful, to_signs, strict=True):
                if row.min() < _MUCH_NEARER * row[position]:
                    found[index] = f"It looks more like “{list(typical)[row.argmin()]}” than like the others' “{sign}”."
                elif outlier_score[index] > _FAR:
                    found[index] = f"It is unlike the others' “{sign}”."
    return found
