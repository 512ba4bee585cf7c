"""How well letters are read, always by a model that never saw the source that it is tested on."""

import cv2
import numpy as np

from benchmarks.common import dataset, never_seeing, report
from handspan import Recognizer
from handspan.landmarks.activity import hands_by_prominence
from handspan.media import read_picture
from tests.support import recordings

STATIC = "ABCDEFGHIKLMNOPQRSTUVWXY"
PICTURES_ONLY = {"streams": 1}  # the spelling reader has no part in them, and takes most of the training


def reader_for(source):
    return Recognizer(never_seeing(source, "asl-letters", dataset("letters"), **PICTURES_ONLY).folder)


def sources():
    data, recalls, by_letter = dataset("letters"), {}, {}
    for source in data.signers:
        scores = never_seeing(source, "asl-letters", data, **PICTURES_ONLY).test
        own = {label: row["recall"] for label, row in scores["per_class"].items() if label in STATIC}
        recalls[source] = np.mean(list(own.values()))
        report(
            f"recall, {source} left out",
            mean=recalls[source],
            declined=scores["declined"],
            calibration_error=scores["calibration_error"],
        )
        for label, recall in own.items() if source != "signn" else ():
            by_letter.setdefault(label, []).append(recall)
    weakest = sorted((round(float(np.mean(values)), 2), label) for label, values in by_letter.items())[:7]
    report("recall, mean without signn", mean=np.mean([x for s, x in recalls.items() if s != "signn"]), weakest=weakest)


def tight_and_small(pixels, points):
    hand = hands_by_prominence(points)[0, :, :2] * len(pixels)
    margin = 0.08 * np.ptp(hand, axis=0).max()
    (left, top), (right, bottom) = ((hand.min(0) - margin).clip(0).astype(int), (hand.max(0) + margin).astype(int))
    crop = pixels[top:bottom, left:right]
    return cv2.resize(crop, None, fx=100 / max(crop.shape), fy=100 / max(crop.shape), interpolation=cv2.INTER_AREA)


def photos():
    means = []
    for source in ("lee", "cortic", "rahman"):
        reader, recalls = reader_for(source), []
        for letter in STATIC:
            right = []
            for file in recordings.photos(source, letter):
                pixels = read_picture(file)
                plain = reader.recognize(pixels)
                small = reader.recognize(tight_and_small(pixels, plain.points)) if plain.top else plain
                right.append([reading.label == letter for reading in (plain, reader.recognize(pixels[:, ::-1]), small)])
            recalls.append(np.mean(right, 0))
        means.append(np.mean(recalls, 0))
        report(f"photos, {source} left out", **dict(zip(("taken", "mirrored", "tight_100px"), means[-1], strict=True)))
    report("photos, mean", **dict(zip(("taken", "mirrored", "tight_100px"), np.mean(means, 0), strict=True)))
