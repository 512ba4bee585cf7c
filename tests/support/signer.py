"""A visitor who signs at the demo page with no pixels: each frame that the page sends is swapped for landmarks.

Frames go one at a time, on a clock of their own, so a slow machine reads exactly what a fast one does.
"""

import numpy as np

from handspan.datasets.alignment import between
from handspan.datasets.references import Reference
from handspan.landmarks.points import LEFT_HAND, POSE, RIGHT_HAND, is_present
from tests.support.made import hand
from tests.support.serving import open_demo
from tests.support.sockets import ASPECT, as_mediapipe

FPS = 10
_SCRIPT = """
const signer = (window.signer = { queue: [], time: 0, isOut: false });
navigator.mediaDevices.getUserMedia = async () => {
  const canvas = Object.assign(document.createElement("canvas"), { width: 32, height: 24 });
  const stream = canvas.captureStream(), pen = canvas.getContext("2d");
  const timer = setInterval(() => pen.fillRect(0, 0, 32, 24), 50);
  document.addEventListener("playing", () => clearInterval(timer), { capture: true, once: true });
  return stream;
};
// The page is told of a frame whenever the last has been read, and sends it at once, as a JPEG.
delete window.VideoEncoder;
HTMLVideoElement.prototype.requestVideoFrameCallback = (callback) => void (signer.onFrame = callback);
HTMLVideoElement.prototype.cancelVideoFrameCallback = () => void (signer.onFrame = null);
// When it has nothing more to sign, time stands still.
const next = () => signer.queue.length && !signer.isOut && signer.onFrame?.();
setInterval(next, 50);
const { send } = WebSocket.prototype;
WebSocket.prototype.send = function (data) {
  if (signer.socket !== this) {
    Object.assign(signer, { socket: this, isOut: false });
    this.addEventListener("message", ({ data }) => {
      if (/^{"type":"(frame|dropped)"/.test(data)) (signer.isOut = false), next();
    });
  }
  if (typeof data === "string") return send.call(this, data);
  Object.assign(signer, { isOut: true, time: signer.time + 1 / FPS });
  const frame = { type: "landmarks", time: signer.time, aspect: ASPECT, result: signer.queue.shift() };
  send.call(this, JSON.stringify(frame));
};
""".replace("FPS", str(FPS)).replace("ASPECT", str(ASPECT))


def open_signing(chromium, url, camera=_SCRIPT, **context):
    return open_demo(chromium, url, init_script=camera, **context)


def perform(page, *movements):
    """Returns when every frame has been answered."""
    page.evaluate("frames => signer.queue.push(...frames)", [frame for frames in movements for frame in frames])
    page.wait_for_function("!signer.queue.length && !signer.isOut", polling=50)


def held(points, seconds=1.0):
    return [as_mediapipe(points)] * round(seconds * FPS)


def away(seconds=1.2):
    return held(None, seconds)


def letters(word, seconds=0.8):
    shapes, frames = [hand(letter) for letter in word], []
    for before, shape in zip([shapes[0], *shapes], shapes, strict=False):
        frames += [as_mediapipe(before + share * (shape - before)) for share in (0.3, 0.7)] + held(shape, seconds)
    return frames


def signed(reference, shift=(0, 0)):
    """A reference made from rest to rest, with its hands moved by `shift` shoulder widths."""
    count = max(2, round(reference.seconds * FPS))
    hands = between(reference.hands, np.linspace(0, len(reference.hands) - 1, count)) + np.array([*shift, 0])
    rest = np.full((FPS, *hands.shape[1:]), np.nan)
    points = Reference(np.concatenate([rest, hands, rest]).astype(np.float32), 1, 1).landmarks.points[..., :3]
    points = (0.4 * points + np.array([ASPECT / 2, 0.5, 0])) / np.array([ASPECT, 1, ASPECT])
    pose = np.where(np.isnan(points[0, POSE]), np.array([0.5, 1.5, 0]), points[0, POSE])
    groups = {"leftHandLandmarks": LEFT_HAND, "rightHandLandmarks": RIGHT_HAND}
    return [
        {"poseLandmarks": _listed(pose)}
        | {name: _listed(frame[group]) for name, group in groups.items() if is_present(frame[group])}
        for frame in points
    ]


def _listed(points):
    return [{"x": x, "y": y, "z": z, "visibility": float(y < 1)} for x, y, z in points.round(4).tolist()]
