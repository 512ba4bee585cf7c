"""How well spelling in motion is read. Every figure is through a stream, frame by frame, as from a camera."""

import re
import time
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
from rapidfuzz.distance import Levenshtein

from benchmarks.common import dataset, report, trained, without
from benchmarks.letters import STATIC
from handspan import Recognizer
from handspan.landmarks import Landmarks, open_tracker
from handspan.landmarks.activity import hand_size, hands_by_prominence, raised_hands
from handspan.landmarks.points import HANDS
from handspan.media import read_video
from handspan.models.catalog import DEFAULT_MODEL
from handspan.recognition.suggestions import WordList
from tests.support import recordings, two_handed

# The recipe was chosen on these signers' words. They and the others each spell 64.
TUNED_ON = {"0", "2", "4", "11", "21", "26", "35", "38", "43", "45", "78", "118"}
_LEFT_OUT = ("echosign", "fluency", "lee", "thomas")
_DOUBLE = re.compile(r"(\w)\1")


def _hands(data, sample):
    clip = data.landmarks(sample)
    return Landmarks(clip.points[:, HANDS], clip.times)


def _scores(pairs):
    errors = [Levenshtein.distance(text, read) for text, read in pairs]
    rate = sum(errors) / sum(len(text) for text, _ in pairs)
    return {"phrases": len(pairs), "character_errors": rate, "exact": errors.count(0) / len(pairs)}


def _report_halves(what, rows):
    """`rows` are (signer, text, reading)."""
    for half, chosen in ("tuned on", [True]), ("untouched", [False]), ("all", [True, False]):
        report(f"{what}, {half}", **_scores([row[1:] for row in rows if (row[0] in TUNED_ON) in chosen]))


def _report_words(readings):
    _report_halves("no list", [(s.signer, s.spelling, reading.text) for s, reading in readings])
    doubles = [(set(_DOUBLE.findall(s.spelling)), set(_DOUBLE.findall(reading.text))) for s, reading in readings]
    shown, read, false = np.sum([(len(shown), len(shown & read), len(read - shown)) for shown, read in doubles], 0)
    report("double letters", shown=int(shown), read=int(read), false=int(false))
    own = sorted({sample.spelling for sample, _ in readings})
    for name, words in ("English", WordList.of(None)), (f"its own {len(own)} words", WordList.of(own)):
        best = [(s.signer, s.spelling, [*words.likeliest(r.segments), r.text][0]) for s, r in readings]
        _report_halves(f"always taking the likeliest of {name}", best)
        offered = [s.spelling in [r.text, *words.suggest(r.segments)] for s, r in readings]
        report(f"right, or one tap away in {name}", share=np.mean(offered))


def words(model=DEFAULT_MODEL):
    reader, data = Recognizer(model), dataset("spelled-words")
    _report_words([(sample, recordings.played(reader, _hands(data, sample))) for sample in data.samples])


def uncut(model=DEFAULT_MODEL):
    """The clips that the words were cut from, with the hand's rise and fall, unless they are raised for 0.8 s more."""
    reader, data, sources, rows = Recognizer(model), dataset("spelled-words"), dataset("wlasl2000"), []
    by_sequence = {sample.source.split()[-1]: sample for sample in sources.samples}
    for sample in data.samples:
        whole = by_sequence[sample.source.split()[-1]]
        if raised_hands(sources.landmarks(whole).points).any(1).sum() - sample.frames < 24:
            rows.append((sample.signer, sample.spelling, recordings.played(reader, _hands(sources, whole)).text))
    _report_halves("from rest to rest", rows)


def with_real_words(model=DEFAULT_MODEL):
    """Each half of the signers is read by `asl-spelling`'s recipe, trained on the other half."""
    data, readings = dataset("spelled-words"), []
    for is_tuned in (True, False):
        tested = [sample for sample in data.samples if (sample.signer in TUNED_ON) == is_tuned]
        rest = without(data, tested.__contains__)
        reader = Recognizer(trained("asl-spelling", rest, "all", init=model, stills=dataset("letters").name).folder)
        readings += [(sample, recordings.played(reader, _hands(data, sample))) for sample in tested]
    _report_words(readings)


def _held(clip, seconds=3.0):
    """A clip of one letter with its stillest third of a second played to and fro: the frames, and which those are."""
    raised = np.flatnonzero(raised_hands(clip.points).any(1))
    hands = clip.points[raised, HANDS, :2]
    shifts = np.nan_to_num(np.abs(np.diff(hands, axis=0))).sum((1, 2))
    first = raised[np.convolve(shifts, np.ones(10), "valid").argmin()]
    hold = first + np.resize(np.r_[0:10, 8:0:-1], round(30 * seconds))
    return clip.points[np.r_[:first, hold, first : len(clip)], HANDS], clip.points[hold, HANDS]


def _at_30_fps(frames):
    return Landmarks(np.concatenate(frames), np.arange(sum(map(len, frames)), dtype=np.float32) / 30)


def slow(model=DEFAULT_MODEL):
    """We have no recordings of learners, so fluent signers' letters and words are drawn out."""
    reader, letters, spelled = Recognizer(model), dataset("spelled-letters"), dataset("spelled-words")
    lowering, linked = [], []
    for signer in letters.signers:
        own = [sample for sample in letters.samples if sample.signer == signer and sample.spelling != "J"]
        clips, holds = zip(*(_held(letters.landmarks(sample)) for sample in own), strict=True)
        text, shares = "".join(sample.spelling for sample in own), np.linspace(0, 1, 18)[:, None, None]
        moves = [first[-1] + shares * (second[0] - first[-1]) for first, second in pairwise(holds)]
        frames = [part for pair in zip(holds, [*moves, holds[-1][:0]], strict=True) for part in pair]
        for rows, parts in (lowering, clips), (linked, frames):
            rows.append((signer, text, recordings.played(reader, _at_30_fps(parts)).text.replace(" ", "")))
    _report_halves("held for 3 s, as recorded between letters", lowering)
    _report_halves("held for 3 s, straight on to the next", linked)
    clips = [(sample, _hands(spelled, sample)) for sample in spelled.samples]
    fifth = [(s.signer, s.spelling, recordings.played(reader, replace(x, times=x.times * 5)).text) for s, x in clips]
    _report_halves("words at a fifth of their speed", fifth)


def hobbyists():
    """Stills of sources that are left out of training, each held for 3 s with a tracker's jitter."""
    data, random = dataset("letters"), np.random.default_rng(0)
    reader = Recognizer(trained("asl-letters", without(data, lambda sample: sample.signer in _LEFT_OUT), "all").folder)
    pairs = []
    for source, letter in product(_LEFT_OUT, STATIC):
        own = [sample for sample in data.samples if (sample.signer, sample.label) == (source, letter)]
        for sample in own[:: 1 + len(own) // 6]:
            hand = hands_by_prominence(data.landmarks(sample).points[0])[0, :, :2]
            held = hand + 0.005 * hand_size(hand) * random.standard_normal((30, *hand.shape))
            pairs.append((letter, recordings.spell(reader, held, 10).text))
    report("held for 3 s, by sources left out", **_scores(pairs))


def videos(model=DEFAULT_MODEL):
    """A faster video is tracked anew, from every second, fourth or eighth frame."""
    reader, david = Recognizer(model), list(read_video(recordings.VIDEOS / "david.mp4", 854))
    variants = {f"{speed}x": [(t / speed, x) for t, x in david[:: max(1, int(speed))]] for speed in (0.5, 1, 2, 4, 8)}
    variants |= {"mirrored": [(t, np.ascontiguousarray(x[:, ::-1])) for t, x in david], "10 fps": david[::3]}
    read = {}
    for name, frames in variants.items():
        with open_tracker("hands", reader.tracker) as tracker:
            read[name] = recordings.played(reader, tracker.track_clip(frames)).text
    report("david", **read)
    report("held", **{x: reader.recognize(recordings.VIDEOS / f"held-{x}.mp4").text for x in "va"})


def resting(model=DEFAULT_MODEL):
    """The word clips until a hand is raised, and after it is lowered, where one is in view for a third of a second."""
    reader, data, texts = Recognizer(model), dataset("wlasl2000"), []
    for sample in data.samples:
        clip = data.landmarks(sample)
        if len(raised := np.flatnonzero(raised_hands(clip.points).any(1))):
            for part in clip[: raised[0]], clip[raised[-1] + 1 :]:
                if len(seen := part.times[part.has_hand]) and seen[-1] - seen[0] > 1 / 3:
                    texts.append(recordings.played(reader, Landmarks(part.points[:, HANDS], part.times)).text)
    report("resting hands", stretches=len(texts), with_a_letter=sum(map(bool, texts)), letters="".join(texts))


def strokes(model=DEFAULT_MODEL):
    reader, thomas, graudt = Recognizer(model), recordings.takes("thomas"), recordings.takes("graudt")
    for name, flip, speed in ("as recorded", 1, 1), ("mirrored", -1, 1), ("half speed", 1, 0.5), ("double speed", 1, 2):
        read = {label: recordings.spell(reader, hands * [flip, 1], 15 * speed).text for label, hands in thomas.items()}
        others = [recordings.spell(reader, graudt[label] * [flip, 1], 10 * speed).text for label in "DI"]
        nine = recordings.spell(reader, graudt["Z"][220:393] * [flip, 1], 10 * speed).text
        j, z = read.pop("J"), read.pop("Z")
        false = sum(map("".join([*read.values(), *others]).count, "JZ"))
        report(f"strokes, {name}", J=j, Z=z, nine_z=nine, false_strokes=false)
    read = [
        (sample.spelling, recordings.played(reader, _hands(data, sample)).text)
        for data in map(dataset, ("spelled-words", "spelled-letters"))
        for sample in data.samples
    ]
    report(
        "fluent signers' J",
        shown=sum("J" in text for text, _ in read),
        read=sum("J" in text and "J" in reading for text, reading in read),
        false_strokes=sum(reading.count(x) for text, reading in read for x in "JZ" if x not in text),
    )


def two_hands():
    """We have no real two-handed alphabet, so one is made up from real hands. Its speller's are new to the model."""
    random = np.random.default_rng(0)
    words = ["".join(random.permutation(list(two_handed.LETTERS))[:5]) for _ in range(20)]
    data = two_handed.dataset(["lee", "cortic"])
    for name in "spelling", "handshape":
        reader = Recognizer(trained(name, data, "all").folder)
        for speed in 0.33, 2, 4:
            clips = [two_handed.spelled(word, "rahman", speed, (-1) ** seed, seed) for seed, word in enumerate(words)]
            read = [recordings.played(reader, clip).text for clip in clips]
            report(f"{name}, {speed} letters a second", **_scores(list(zip(words, read, strict=True))))


def speed(model=DEFAULT_MODEL):
    """A letter's delay runs from its segment's start until it is in the text for good. Tracking is not included."""
    reader, data, delays, seconds, frames = Recognizer(model), dataset("spelled-words"), [], 0.0, 0
    for sample in data.samples:
        clip, shown = _hands(data, sample), []
        with reader.stream() as stream:
            started = time.process_time()
            for points, now in zip(clip.points, clip.times.tolist(), strict=True):
                stream.feed_points(points, now)
                shown.append((now, list(stream.segments)))
            seconds, frames = seconds + time.process_time() - started, frames + len(clip)
            for final in stream.finish().segments:
                overlaps = [
                    any(s.label == final.label and s.start < final.end and s.end > final.start for s in segments)
                    for _, segments in shown
                ]
                lacking = [index + 1 for index, is_there in enumerate(overlaps) if not is_there]
                delays.append(shown[min(max(lacking, default=0), len(shown) - 1)][0] - final.start)
    report("delay, ms", median=1000 * np.median(delays), ninth_decile=1000 * np.quantile(delays, 0.9))
    report("CPU, ms a frame", all_but_tracking=1000 * seconds / frames)
