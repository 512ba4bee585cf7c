"""How well letters are read, always by a model that never saw the source that it is tested on."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import dataset, never_seeing, report
from handspan import Recognizer
from handspan.landmarks.activity import hands_by_prominence
from handspan.media import read_picture
from tests.support import recordings

STATIC = "ABCDEFGHIKLMNOPQRSTUVWXY"


def reader_for(source):
    return Recognizer(never_seeing(source, "asl-letters", dataset("letters")).folder)


def sources():
    data, recalls, by_letter = dataset("letters"), {}, {}
    for source in data.signers:
        scores = never_seeing(source, "asl-letters", data).test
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


def videos():
    with tempfile.TemporaryDirectory() as folder:
        files = recordings.david_variants(Path(folder)) | {"held-v": recordings.VIDEOS / "held-v.mp4"}
        for name, reader in (("without lee", reader_for("lee")), ("bundled", Recognizer())):
            report(f"videos, {name}", **{variant: reader.recognize(file).text for variant, file in files.items()})


def strokes():
    clean_z_ends = np.array([238, 257, 285, 299, 319, 336, 352, 365, 381])
    for source, fps in (("thomas", 15), ("graudt", 10)):
        reader, takes = reader_for(source), recordings.takes(source)
        for name, flip, speed in (
            ("as recorded", 1, 1),
            ("mirrored", -1, 1),
            ("half speed", 1, 0.5),
            ("double speed", 1, 2),
        ):
            read = {label: recordings.spell(reader, hands * [flip, 1], fps * speed) for label, hands in takes.items()}
            false = [label for label, reading in read.items() if (set(reading.text) & {"J", "Z"}) - {label}]
            figures = {"J": read["J"].text, "Z": read["Z"].text, "false_strokes_in": false}
            if source == "graudt":
                clean = recordings.spell(reader, takes["Z"][220:393] * [flip, 1], fps * speed).segments
                spans = [(220 + s.start * fps * speed, 220 + s.end * fps * speed) for s in clean if s.label == "Z"]
                found = {int(np.abs(clean_z_ends - (start + 13)).argmin()) for start, _ in spans}
                figures |= {"Z": "".join(s.label for s in clean), "clean_z_found": len(found)}
            report(f"strokes, {source}, {name}", **figures)
