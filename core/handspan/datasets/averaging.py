"""Averaging recordings into references. A reference is never one recording, nor one person's where there are more."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from handspan.datasets.alignment import between, features, is_left_handed, mirrored, standardised, warped
from handspan.datasets.examples import Example
from handspan.datasets.references import STANDARD_PALM, Reference, References
from handspan.datasets.store import Dataset, Sample
from handspan.labels import Spellings
from handspan.landmarks import Points
from handspan.landmarks.points import is_present
from handspan.landmarks.skeleton import FINGERS, WRIST

_MOST_RECORDINGS = {"still": 90, "clip": 16}  # of one sign
_MOST_VARIANTS = 3
# Recordings further apart than this are different ways to make the sign, and their average would be neither.
_ALIKE = {"still": 0.45, "clip": 0.85}
# Unless a sign has no closer pair than this.
_LAST_RESORT = 1.4
_OTHER_VARIANT = 1.25  # multiplies the distance between recordings that the dataset calls different variants
_FINGER_RADIUS = 0.11 * STANDARD_PALM
_FRAMES_A_SECOND, _FEWEST_FRAMES, _MOST_FRAMES = 15, 8, 24


class Recording(NamedTuple):
    track: Reference
    signer: str = ""
    variant: str = ""


def dataset_references(dataset: Dataset, labels: Iterable[str], hands: int = 2) -> References:
    """A sign that has no two recordings alike gets none."""
    by_sign: dict[str, list[Sample]] = defaultdict(list)
    for sample in sorted(dataset.samples, key=lambda sample: sample.key):
        by_sign[sample.label].append(sample)
    references, spelled = {}, Spellings(by_sign)
    for label in labels:
        samples = _across_signers(by_sign[spelled(label)])[: _MOST_RECORDINGS[dataset.kind]]
        found = ((sample, dataset.landmarks(sample)) for sample in samples)
        recordings = [
            Recording(standardised(landmarks, hands), sample.signer, sample.variant)
            for sample, landmarks in found
            if landmarks.has_hand.any()
        ]
        if variants := averaged(recordings):
            references[label] = variants
    return references


def example_references(examples: Iterable[Example]) -> References:
    """For a visitor's own signs, where even one example is worth showing."""
    by_sign = defaultdict(list)
    for label, landmarks in examples:
        by_sign[label].append(Recording(standardised(landmarks)))
    return {label: averaged(own[-_MOST_RECORDINGS["clip"] :]) or [own[0].track] for label, own in by_sign.items()}


def _across_signers(samples: Sequence[Sample]) -> list[Sample]:
    """One of each signer's, then a second of each, and so on."""
    by_signer = defaultdict(list)
    for sample in samples:
        by_signer[sample.signer].append(sample)
    return [sample for sample in chain(*zip_longest(*by_signer.values())) if sample]


def averaged(recordings: Sequence[Recording]) -> list[Reference]:
    """The main variants of one sign, the commonest first."""
    if (count := len(recordings)) < 2:
        return []
    tracks = [recording.track.hands for recording in recordings]
    tracks += [mirrored(track) for track in tracks]
    described = np.stack([features(track) for track in tracks])
    distances, paths = warped(described[:count], described)
    # For each pair, the other recording as it is or mirrored.
    nearer = np.arange(count) + count * (distances[:, count:] < distances[:, :count])
    distances = np.take_along_axis(distances, nearer, 1)
    named = np.array([recording.variant for recording in recordings])
    distances *= np.where(named[:, None] == named, 1, _OTHER_VARIANT)
    signers = np.array([recording.signer for recording in recordings])
    is_still = len(tracks[0]) == 1
    # Trackers lose a hand that touches the other, and never invent one, so recordings with both count for more.
    hands = np.array([is_present(track[0]).sum() for track in tracks[:count]])
    variants, kinds = [], []
    for centre, members in _clusters(distances, signers, np.ones(count) if is_still else hands, is_still):
        if named[centre] and (named[centre], hands[centre] + 1) in kinds:
            continue  # the same variant, with a hand lost
        kinds.append((named[centre], hands[centre]))
        shares = Counter(signers[members])
        weights = np.array([1 / shares[signer] for signer in signers[members]])
        chosen = nearer[centre, members]
        seconds = np.array([recordings[member].track.seconds for member in members])
        variants.append(_average([tracks[index] for index in chosen], paths[centre, chosen], seconds, weights))
    return variants


def _clusters(
    distances: np.ndarray, signers: np.ndarray, votes: np.ndarray, is_still: bool
) -> list[tuple[int, np.ndarray]]:
    """Each one's most typical recording, and all its recordings."""
    is_other = signers[:, None] != signers if len(set(signers)) > 1 else ~np.eye(len(signers), dtype=bool)
    is_other &= distances > 1e-6  # a copy is no second recording
    alike = _ALIKE["still" if is_still else "clip"]
    nearest = distances[is_other].min(initial=np.inf)
    if nearest > _LAST_RESORT * alike:
        return []
    radius, is_free = max(alike, nearest), np.ones(len(signers), bool)
    clusters: list[tuple[int, np.ndarray]] = []
    while len(clusters) < (1 if is_still else _MOST_VARIANTS):
        is_near = (distances <= radius) & is_free & is_free[:, None]
        support = (is_near & is_other) * (2 - distances / radius) * votes
        if not support.any():
            break
        centre = int(support.sum(1).argmax())
        members = np.flatnonzero(is_near[centre])
        clusters.append((centre, members))
        # What lies just outside a variant is a careless recording of it, and no variant of its own.
        is_free &= (distances[centre] > 1.25 * radius) & (np.median(distances[members], 0) > 1.25 * radius)
    return clusters


def _average(tracks: Sequence[Points], paths: np.ndarray, seconds: np.ndarray, weights: np.ndarray) -> Reference:
    duration = 0.0
    if len(tracks[0]) > 1:
        # The pace is everyone's too, not that of the recording to which the others were matched.
        paths = gaussian_filter1d(paths.astype(float), 1, mode="nearest")
        clock = np.average(paths * seconds[:, None], 0, weights) / (len(tracks[0]) - 1)
        duration = max(float(clock[-1] - clock[0]), 0.1)
        ticks = np.linspace(
            clock[0], clock[-1], int(np.clip(duration * _FRAMES_A_SECOND, _FEWEST_FRAMES, _MOST_FRAMES))
        )
        tracks = [between(track, np.interp(ticks, clock, path)) for track, path in zip(tracks, paths, strict=True)]
    stacked = np.stack(tracks)
    hands = np.full_like(stacked[0], np.nan, np.float32)
    for side, is_used in enumerate(is_present(stacked[:, 0]).T):
        if is_used.sum() >= 2 and weights[is_used].sum() >= weights.sum() / 2:
            hands[:, side] = _mean_hand(stacked[is_used, :, side], weights[is_used])
            if not duration:
                hands[0, side] = _untangled(hands[0, side])
    return Reference(mirrored(hands) if is_left_handed(hands) else hands, duration, len(tracks))


def _mean_hand(hands: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(recordings, frames, 21, xyz) -> (frames, 21, xyz). Bones are averaged, since a mean of points shortens them."""
    mean = np.zeros_like(hands[0])
    for joints in FINGERS.values():
        bones = hands[:, :, joints] - hands[:, :, (WRIST, *joints[:-1])]
        directions = np.average(bones, 0, weights)
        lengths = np.average(np.linalg.norm(bones, axis=-1, keepdims=True), 0, weights)
        # Where the recordings point all ways, the mean has little direction to lengthen.
        stretch = np.minimum(lengths / np.linalg.norm(directions, axis=-1, keepdims=True).clip(1e-6), 1.5)
        mean[:, joints] = np.cumsum(directions * stretch, 1)
    return mean + (np.average(hands, 0, weights) - mean).mean(1, keepdims=True)


def _untangled(hand: Points) -> Points:
    """A tracker only guesses at depth, and runs the thumb through the fingers. Put it wholly over or under them."""
    thumb, *fingers = (list(joints[1:]) for joints in FINGERS.values())
    along = np.linspace(0, 2, 13)
    gaps = between(hand[thumb], along)[:, None, None] - np.stack([between(hand[joints], along) for joints in fingers])
    crosses = np.linalg.norm(gaps[..., :2], axis=-1) < _FINGER_RADIUS
    behind = gaps[..., 2]  # (along the thumb, finger, along the finger)
    crosses &= np.abs(behind) < 2 * _FINGER_RADIUS
    if not crosses.any():
        return hand
    hand = hand.copy()
    # A thumb that meets only the last two fingers is holding them down.
    is_tucked = crosses[:, :2].any() and behind[crosses].mean() > 0
    if not is_tucked:
        hand[thumb[1:], 2] -= behind[crosses].max() + 1.8 * _FINGER_RADIUS
        return hand
    for finger in np.flatnonzero(crosses.any((0, 2))):
        hand[fingers[finger], 2] -= 1.2 * _FINGER_RADIUS - behind[:, finger][crosses[:, finger]].min()
    # Its tip shows between two fingers, and which two is what tells such signs apart.
    last = hand[thumb[2]] - hand[thumb[1]]
    hand[thumb[2]] += 1.2 * _FINGER_RADIUS * (last / np.linalg.norm(last).clip(1e-9) - (0, 0, 0.5))
    return hand
