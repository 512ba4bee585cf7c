"""Real pictures as the demo page's camera, in any browser.

The next is shown only when the last has been read, and they are stamped by a clock of their own. So a slow machine
reads the pictures that a fast one does, and a fast one need not wait for them.
"""

import base64
import json
import time
from functools import cache
from itertools import islice

import cv2
import numpy as np

from handspan.media import read_video
from tests.support import recordings
from tests.support.serving import wait_until

FPS, _AT_A_TIME = 10, 20
CAMERA = """
const film = (window.film = { queue: [], time: 0, out: 0, sent: 0, asVideo: 0 });
const canvas = Object.assign(document.createElement("canvas"), { width: 640, height: 480 });
const pen = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
film.show = async () => {
  clearTimeout(film.timer);
  film.timer = setTimeout(film.show, 1000); // again, in case the page had no use for it
  if (film.out || !film.queue.length) return;
  const bytes = Uint8Array.from(atob(film.queue[0]), (character) => character.charCodeAt(0));
  pen.drawImage(await createImageBitmap(new Blob([bytes])), 0, 0);
};
film.add = (pictures) => (film.queue.push(...pictures), void film.show());
navigator.mediaDevices.getUserMedia = async () => (setTimeout(film.show), canvas.captureStream());
const { send } = WebSocket.prototype;
WebSocket.prototype.send = function (data) {
  if (film.socket !== this) {
    Object.assign(film, { socket: this, out: 0 });
    this.addEventListener("message", ({ data }) => {
      const { type } = JSON.parse(data), isAnswer = type === "frame" || type === "dropped";
      film.out -= isAnswer;
      if (isAnswer || type === "opened") film.show();
    });
  }
  if (typeof data !== "string") {
    film.queue.shift();
    film.out++, film.sent++;
    film.asVideo += new TextDecoder().decode(data.subarray(8, 11)) === "VP8";
    new DataView(data.buffer).setFloat64(0, (film.time += 1 / FPS), true);
  }
  send.call(this, data);
};
""".replace("FPS", str(FPS))


def reel(pictures):
    jpegs = (cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 95])[1] for pixels in pictures)
    return [base64.b64encode(jpeg).decode() for jpeg in jpegs]


@cache
def david():
    """At twice its speed, which still leaves half a second for each letter."""
    return reel(pixels for _, pixels in recordings.webcam_frames("david.mp4")[:: 60 // FPS])


def opening_of(fault, seconds):
    frames = islice(read_video(recordings.DATA / "faults" / fault, 640), 0, round(30 * seconds), 30 // FPS)
    return [np.pad(pixels, ((0, 480 - len(pixels)), (0, 0), (0, 0))) for _, pixels in frames]


def play(run, pictures):
    """Returns when every picture has been answered. `run` gives the value of a script in the page."""
    # A few at a time, so that patience runs out only if nothing is being read.
    for start in range(0, len(pictures), _AT_A_TIME):
        run(f"film.add({json.dumps(pictures[start : start + _AT_A_TIME])})")
        wait_until(lambda: time.sleep(0.2) or run("!film.queue.length && !film.out"))  # asking costs CPU too


def still_camera(folder):
    """A held V, as a file for Chromium's own fake camera. At five frames a second it costs little to leave on."""
    _, pixels = next(frame for frame in read_video(recordings.VIDEOS / "held-v.mp4", 854) if frame[0] > 2)
    planes = cv2.cvtColor(np.ascontiguousarray(pixels[:, 107:747]), cv2.COLOR_RGB2YUV_I420)
    (file := folder / "v.y4m").write_bytes(b"YUV4MPEG2 W640 H480 F5:1 Ip A1:1 C420jpeg\nFRAME\n" + planes.tobytes())
    return file
