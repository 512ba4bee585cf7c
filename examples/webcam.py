"""Spell at your webcam. The hand is tracked here, and only its landmarks go to the server.

    handspan serve
    python examples/webcam.py [CAMERA_NUMBER_OR_VIDEO] [ws://localhost:7860/handspan/live]

It needs mediapipe 0.10.14, which brings OpenCV, and websockets. It does not need Handspan.
"""

import json
import sys
import time
from contextlib import suppress

import cv2
from mediapipe.python.solutions.hands import Hands
from websockets.sync.client import connect


def frames(source):
    """Each frame's time in seconds, and its RGB pixels."""
    capture = cv2.VideoCapture(int(source) if source.isdecimal() else source)
    if not capture.isOpened():
        sys.exit(f"Cannot open the camera or video {source}.")
    while (picture := capture.read()[1]) is not None:
        seconds = time.monotonic() if source.isdecimal() else capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        yield seconds, cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def as_json(result):
    """Under the names that MediaPipe gives it."""
    hands, sides = result.multi_hand_landmarks or [], result.multi_handedness or []
    return {
        "multi_hand_landmarks": [[{"x": p.x, "y": p.y, "z": p.z} for p in hand.landmark] for hand in hands],
        "multi_handedness": [{"label": side.classification[0].label} for side in sides],
    }


def ask(socket, message, *answers):
    socket.send(json.dumps(message))
    for reply in map(json.loads, socket):
        if "message" in reply:
            sys.exit(reply["message"])
        if reply["type"] in answers:
            return reply
    sys.exit("The server closed the connection.")


def main(source="0", url="ws://localhost:7860/handspan/live"):
    segments = []
    with connect(url) as socket, Hands() as hands, suppress(KeyboardInterrupt):
        ask(socket, {"type": "open", "value": "asl-letters"}, "opened")
        for seconds, pixels in frames(source):
            height, width, _ = pixels.shape
            frame = {"time": seconds, "aspect": width / height, "result": as_json(hands.process(pixels))}
            if change := ask(socket, {"type": "landmarks", **frame}, "frame", "dropped").get("text"):
                segments = [segment for segment in segments if segment["start"] < change["since"]] + change["segments"]
                print("".join(" " * s["starts_word"] + s["label"] for s in segments).strip(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
