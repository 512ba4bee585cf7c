"""Our tracker beside stock MediaPipe: CPU time for the same frames, and how closely the two agree."""

import cmath
import json
import resource
import shutil
import tempfile
import time
import warnings
from pathlib import Path

import cv2
import numpy as np
from mediapipe.python.solutions.hands import Hands
from mediapipe.python.solutions.holistic import Holistic

from benchmarks.common import dataset, report, stopwatch, trained
from handspan.landmarks import TRACKERS, open_tracker
from handspan.landmarks.activity import hand_size
from handspan.landmarks.fast import networks, quantizing
from handspan.landmarks.fast.detectors import find_palms
from handspan.landmarks.fast.picture import Exposure, Picture
from handspan.landmarks.fast.regions import Region
from handspan.landmarks.fast.runtime import precision
from handspan.landmarks.points import both_hands, is_present
from handspan.media import read_picture
from handspan.recognition.hand_selection import signing_hand
from tests.support import recordings, rooms
from tests.support.made import handspan

warnings.filterwarnings("ignore", message="SymbolDatabase")


def agreement(ours, theirs):
    """Hands are matched by nearness, since the two may name a hand differently."""
    ours, theirs = both_hands(ours)[..., :2], both_hands(theirs)[..., :2]
    gaps = np.linalg.norm(ours[:, :, None] - theirs[:, None], axis=-1).mean(-1) / hand_size(theirs)[:, None]
    return {
        "frames_with_a_hand": [int(is_present(hands).any(1).sum()) for hands in (ours, theirs)],
        "median_distance": np.nanmedian(np.fmin.reduce(gaps, 2)),
    }


def hands():
    videos = [recordings.webcam_frames(file.name) for file in sorted(recordings.VIDEOS.iterdir())]
    count, tracker, milliseconds = sum(map(len, videos)), open_tracker(), {}
    tracker.track_clip(videos[0][::20])
    with stopwatch(time.process_time) as seconds:
        ours = np.concatenate([tracker.track_clip(frames).points for frames in videos])
    milliseconds["ours"] = 1000 * seconds[0] / count
    for name, most in (("stock", 2), ("stock_one_hand", 1)):
        with Hands(max_num_hands=most) as stock:
            stock.process(videos[0][0][1])
            with stopwatch(time.process_time) as seconds:
                for _, pixels in (frame for frames in videos for frame in frames):
                    stock.process(pixels)
        milliseconds[name] = 1000 * seconds[0] / count
    report(f"hands, CPU ms a frame, {precision()}", frames=count, **milliseconds)
    theirs = np.concatenate([open_tracker("hands", "mediapipe").track_clip(frames).points for frames in videos])
    report("hands, parity", **agreement(ours, theirs))


def photos():
    pictures = [read_picture(file) for file in sorted(recordings.PHOTOS.glob("*/*/*"))[::5]]
    found = []
    for name in TRACKERS:
        with open_tracker("hands", name) as tracker, stopwatch(time.process_time) as seconds:
            found.append(np.stack([tracker.find(pixels) for pixels in pictures]))
        report(f"photos, {name}", cpu_ms=1000 * seconds[0] / len(pictures))
    report("photos, parity", photos=len(pictures), **agreement(*found))


def _children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def body():
    """The whole `import` command, start-up included, against a plain loop that stores nothing."""
    from handspan.datasets import open_dataset

    clips = sorted(recordings.WLASL.glob("videos/*/*.mp4"))[7::20]
    with tempfile.TemporaryDirectory() as folder:
        for clip in clips:
            Path(folder, "clips", clip.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(clip, Path(folder, "clips", clip.parent.name))
        with stopwatch(_children_cpu) as ours:
            done = handspan(
                "import",
                Path(folder, "clips"),
                "--name",
                "clips",
                "--json",
                env={"HANDSPAN_HOME": folder, **_precision_setting()},
            )
        assert json.loads(done.stdout)["added"] == len(clips), done.stderr
        data = open_dataset(Path(folder, "datasets", "clips"))
        by_name = {Path(sample.source).name: data.landmarks(sample).points for sample in data.samples}
    found = []
    with stopwatch(time.process_time) as stock, Holistic() as holistic:
        for clip in clips:
            video = cv2.VideoCapture(str(clip))
            while (frame := video.read())[0]:
                result = holistic.process(cv2.cvtColor(frame[1], cv2.COLOR_BGR2RGB))
                found.append((frame[1].shape, result.left_hand_landmarks, result.right_hand_landmarks))
    theirs = np.full((len(found), 42, 2), np.nan)
    for row, ((height, width, _), *sides) in zip(theirs, found, strict=True):
        for place, hand in zip(row.reshape(2, 21, 2), sides, strict=True):
            place[:] = [(point.x * width / height, point.y) for point in hand.landmark] if hand else np.nan
    report(
        f"body, CPU ms a frame, {precision()}",
        frames=len(found),
        ours=1000 * ours[0] / len(found),
        stock=1000 * stock[0] / len(found),
    )
    report("body, parity", **agreement(np.concatenate([by_name[clip.name] for clip in clips]), theirs))


def _precision_setting():
    return {"HANDSPAN_FLOAT32": "1"} if precision() == "f32" else {}


def accuracy():
    """Letters: the same models on either tracker's landmarks. Words: one network trained and tested on each."""
    from benchmarks.letters import STATIC, reader_for

    recalls = []
    with open_tracker("hands", "mediapipe") as stock:
        for source in ("lee", "cortic", "rahman"):
            classifier, own = reader_for(source).classifier, []
            for letter in STATIC:
                seen = [classifier.read_hands(stock.find(read_picture(f))) for f in recordings.photos(source, letter)]
                own.append(np.mean([bool(hands) and signing_hand(hands)[0].label == letter for hands in seen]))
            recalls.append(np.mean(own))
    report("photos, mean, mediapipe", taken=np.mean(recalls))
    for name in TRACKERS:
        runs = [
            trained("motion", dataset("wlasl100", name), "signer", f, members=1, validation_share=0) for f in (3, 4)
        ]
        report(f"words, {name}", accuracy=np.mean([run.test["accuracy"] for run in runs]))


def calibrate():
    """Measures the ranges that the hand network's channels take, for running it in integers."""
    random, size = np.random.default_rng(0), networks.HAND.size

    def crops():
        """Of the photos: hands at all sizes and exposures, and some with no hand."""
        for number, file in enumerate(sorted(recordings.PHOTOS.glob("*/*/*"))[::2]):
            pixels, crop = read_picture(file, 640), np.empty((size, size, 3), np.uint8)
            whole = Region.whole(pixels)
            palms = find_palms(Picture(pixels), whole.varied(1.4), Exposure(), 0.3) if number % 8 else []
            region = palms[0] if palms else Region(whole.centre * random.uniform(0.3, 1.7), whole.right * 0.4)
            change = cmath.rect(random.uniform(0.75, 1.5), random.normal(0, 0.3))
            region.varied(change, number % 2 == 0).crop(pixels, crop, cv2.BORDER_REPLICATE)
            crop = cv2.GaussianBlur(crop, (0, 0), random.choice([0.1, 0.1, 1.5, 4]))
            yield rooms.exposed(crop, number, random.uniform(0.5, 1.4), random.choice([0, 2, 10]))

    np.save(networks.HAND.ranges, quantizing.measure_ranges(networks.HAND.model(), crops()).astype(np.float16))
