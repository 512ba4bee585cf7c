"""A recording as it would look in a worse room. Each room takes a clip's pictures, and says where it moved them."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from handspan.landmarks.activity import hand_size, raised_hands
from handspan.landmarks.points import FACE, HANDS, both_hands, is_present
from handspan.landmarks.skeleton import HAND_LINES
from handspan.media import read_video
from tests.support import recordings

HEIGHT = 480


class Scene(NamedTuple):
    pictures: list[np.ndarray]
    points: np.ndarray | None = None  # the landmarks in each, which say where to darken and what to close in on
    # Another person's pictures: one who gestures, and one whose hands are down.
    gesturer: list[np.ndarray] = []  # noqa: RUF012
    idler: np.ndarray | None = None


class Filmed(NamedTuple):
    pictures: list[np.ndarray]
    scale: float = 1
    corner: tuple[float, float] = (0, 0)

    def restored(self, points):
        """Landmarks found in these pictures, where they would be in the original ones."""
        points, height = points.copy(), len(self.pictures[0])
        points[..., :3] *= height / self.scale / HEIGHT
        points[..., :2] -= np.array(self.corner, np.float32) / self.scale / HEIGHT
        return points


def scaled(pixels, scale):
    size = round(pixels.shape[1] * scale), round(len(pixels) * scale)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def at_webcam_height(pixels):
    return scaled(pixels, HEIGHT / len(pixels))


@cache
def bystanders():
    """The pictures of someone who signs without a pause, and one of someone whose hands are down."""
    gesturer, idler = (list(read_video(recordings.clips_of_signer(signer, 1)[0][1])) for signer in ("10", "4"))
    middle = gesturer[len(gesturer) // 3 : -len(gesturer) // 3 : 2]
    return [at_webcam_height(pixels) for _, pixels in middle + middle[::-1]], at_webcam_height(idler[0].pixels)


@cache
def _grain():
    return np.random.default_rng(0).standard_normal((HEIGHT + 64, 1400, 3), np.float32)


def exposed(pixels, number, gain=1.0, noise=1.0, haze=0.0):
    """With the sensor's noise, which differs in each frame."""
    top, left = np.random.default_rng(number).integers(64, size=2)
    grain = _grain()[top : top + len(pixels), left : left + pixels.shape[1]]
    return cv2.addWeighted(pixels, gain, grain, noise, haze, dtype=cv2.CV_8U)


def _each(change: Callable):
    return lambda scene: Filmed([change(pixels, number) for number, pixels in enumerate(scene.pictures)])


@cache
def _segmenter():
    from mediapipe.python.solutions.selfie_segmentation import SelfieSegmentation

    return SelfieSegmentation(model_selection=1)


def _backlit(scene):
    """The person at a fifth of their brightness, behind a veil of glare, in front of a window."""
    pictures = []
    for number, (pixels, points) in enumerate(zip(scene.pictures, scene.points, strict=True)):
        person = _segmenter().process(pixels).segmentation_mask.clip(0, 1)
        hands = both_hands(points)[..., :2] * HEIGHT
        for hand in hands[is_present(hands)]:  # the segmenter misses fingers
            lines = [hand[list(line)].astype(np.int32) for line in HAND_LINES]
            cv2.fillConvexPoly(person, cv2.convexHull(np.concatenate([lines[0], lines[1][:3]])), 1)
            cv2.polylines(person, lines, False, 1, round(0.14 * hand_size(hand)) or 1)
        person, window = cv2.blur(person, (7, 7)), cv2.convertScaleAbs(pixels, alpha=0.3, beta=205)
        pictures.append(cv2.blendLinear(exposed(pixels, number, 0.2, haze=12), window, person, 1 - person))
    return Filmed(pictures)


def _distant(scene):
    """A quarter of the height of a 720p picture, somewhere in it."""
    random, scale = np.random.default_rng(int(scene.pictures[0][::16, ::16].sum())), 180 / HEIGHT
    wall = cv2.resize(
        random.integers(70, 190, (9, 16, 1)) + random.integers(25, size=(9, 16, 3)), (1280, 720), interpolation=0
    )
    left, top = random.integers(150, 800), random.integers(120, 420)
    pictures = []
    for pixels in scene.pictures:
        small, picture = scaled(pixels, scale), wall.astype(np.uint8)
        picture[top : top + len(small), left : left + small.shape[1]] = small
        pictures.append(picture)
    return Filmed(pictures, scale, (left, top))


def _close_up(scene):
    """The raised hands, and the face if it was tracked, fill the picture."""
    is_up = raised_hands(scene.points) if scene.points.shape[1] > HANDS.stop else is_present(both_hands(scene.points))
    space = np.concatenate([both_hands(scene.points)[is_up].reshape(-1, 4), scene.points[:, FACE].reshape(-1, 4)])
    if np.isnan(space).all():
        return Filmed(scene.pictures)
    (left, top), (right, bottom) = np.nanpercentile(space[:, :2] * HEIGHT, [0.2, 99.8], axis=0)
    scale = max(1, min(640 / (right - left), HEIGHT / (bottom - top)) / 1.1)
    corner = 320 - scale * (left + right) / 2, HEIGHT / 2 - scale * (top + bottom) / 2
    move = np.array([[scale, 0, corner[0]], [0, scale, corner[1]]])
    pictures = [cv2.warpAffine(p, move, (640, HEIGHT), borderMode=cv2.BORDER_REPLICATE) for p in scene.pictures]
    return Filmed(pictures, scale, corner)


def _beside(scene, others, scale):
    pictures = []
    for number, pixels in enumerate(scene.pictures):
        other = others[number % len(others)]
        other = scaled(other[:, (other.shape[1] - 440) // 2 :][:, :440], scale)
        other = cv2.copyMakeBorder(
            other, (HEIGHT - len(other)) // 2, (HEIGHT - len(other) + 1) // 2, 0, 0, cv2.BORDER_REPLICATE
        )
        margin = max(0, (pixels.shape[1] - 640) // 2)
        pictures.append(np.hstack([other, pixels[:, margin : margin + 640]]))
    return Filmed(pictures, 1, (other.shape[1] - margin, 0))


ROOMS: dict[str, Callable[[Scene], Filmed]] = {
    "clean": _each(exposed),
    "dim": _each(lambda pixels, number: exposed(pixels, number, gain=0.1)),
    "noisy": _each(lambda pixels, number: exposed(pixels, number, noise=25)),
    "grey": _each(lambda p, n: cv2.cvtColor(cv2.cvtColor(exposed(p, n), cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)),
    "backlit": _backlit,
    "distant": _distant,
    "close-up": _close_up,
    "blurred": _each(lambda pixels, number: exposed(cv2.GaussianBlur(pixels, (0, 0), 4), number)),
    "person behind": lambda scene: _beside(scene, scene.gesturer, 0.6),
    "person beside": lambda scene: _beside(scene, [scene.idler], 1),
}


def filmed(room, scene):
    """Compressed too, as every camera's pictures are."""
    film = ROOMS[room](scene)
    jpegs = (cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1] for pixels in film.pictures)
    return film._replace(pictures=[cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB) for jpeg in jpegs])
