"""What the networks are shown: crops with their exposure, colour, noise and blur put right.

Each correction starts from nothing, so that a crop of a good picture is left exactly as it is.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from handspan.landmarks.fast.regions import Region
from handspan.landmarks.tracker import Pixels

# Levels are of a pixel's brightest channel, out of 255. Anything darker is raised to these.
_SKIN_LEVEL, _HIGHLIGHT_LEVEL = 110, 160
_MOST_GAIN = 30
_KNEE = 180  # above it, raised levels are squeezed in rather than clipped
_LEVELS = np.arange(256, dtype=np.float32)
_SKIN_COLOUR = np.array([1.15, 0.85, 0.75])
_LEAST_REDNESS = 1.08  # of skin: its red over its blue
_ROUNDING_NOISE, _HARMLESS_NOISE = 0.7, 4.0  # standard deviations, in levels
# Sharpening starts at the first blur and is full at the second: in pixels, and as a share of the crop.
_BLUR_PIXELS, _BLUR_SHARES = (2.8, 4.0), (0.008, 0.02)
_MOST_SHARPENING = 2.0
_FAINTEST_EDGE = 8  # a slope of one level a pixel, as Sobel's filter counts


class Exposure(NamedTuple):
    black: float = 0
    gain: float = 1

    @classmethod
    def for_skin(cls, pixels: Pixels, region: Region) -> "Exposure":
        """Metered on the middle of a hand's or a face's crop, so that a window behind it does not count."""
        level = _percentile(_levels(region.varied(1 / 3).samples(pixels, 12)), 60)
        if level >= _SKIN_LEVEL:
            return cls()
        # Glare lifts the blacks, and would be amplified with the rest.
        darkest = _percentile(region.samples(pixels, 24).min(-1), 2)
        black = 0.8 * min(darkest, 0.7 * level) * min(1, _SKIN_LEVEL / max(level, 1) - 1)
        return cls(black, min(_MOST_GAIN, _SKIN_LEVEL / max(level - black, 1)))

    @classmethod
    def for_view(cls, pixels: Pixels, view: Region, for_shadows: bool = False) -> "Exposure":
        """With no skin to meter: for the highlights, or for the darker part, where a backlit person would be."""
        levels = _levels(view.samples(pixels, 32))
        level, wanted = _percentile(levels, 97), _HIGHLIGHT_LEVEL
        if for_shadows and len(lit := levels[levels > level / 16]):  # black bars are no shadows
            level, wanted = _percentile(lit, 12), _SKIN_LEVEL
        return cls(0, min(_MOST_GAIN, max(1, wanted / max(level, 1))))


class Flaws(NamedTuple):
    """A camera's, which change slowly."""

    noise: float = 0  # standard deviation, in levels
    blur: float = 0  # standard deviation, in pixels
    tint: tuple[float, ...] | None = None  # the gains that would give skin its colour, if it has lost it
    is_grey: bool = False

    @classmethod
    def measure(cls, pixels: Pixels, view: Region, face: Region | None) -> "Flaws":
        middle = view.varied(0.7)
        green = np.ascontiguousarray(middle.samples(pixels, 320)[..., 1])
        stride = middle.stride(pixels, 320)
        blur = _blur(green)
        colours = (face.varied(0.5) if face else view).samples(pixels, 32).reshape(-1, 3) + 2.0
        tint, is_grey = None, False
        if _percentile(colours[:, 0] / colours[:, 2], 50 if face else 99) < _LEAST_REDNESS:
            colour = colours.mean(0) / colours.mean()
            tint, is_grey = tuple((_SKIN_COLOUR / colour).clip(0.5, 2)), bool(np.ptp(colour) < 0.15)
        return cls(_noise(green), blur * stride if blur > _BLUR_PIXELS[0] else 0, tint, is_grey)


@dataclass(frozen=True)
class Picture:
    pixels: Pixels
    flaws: Flaws = Flaws()  # noqa: RUF009 (a tuple)

    @property
    def height(self) -> int:
        return len(self.pixels)

    @property
    def whole(self) -> Region:
        return Region.whole(self.pixels)

    def is_poor(self, skin: Region) -> bool:
        """Whether it is so colourless, noisy or dark there that the palm detector may well miss a plain hand."""
        flaws = self.flaws
        return bool(flaws.tint) or flaws.noise > _HARMLESS_NOISE or Exposure.for_skin(self.pixels, skin).gain > 2

    def show(self, region: Region, exposure: Exposure, out: Pixels, is_search: bool) -> None:
        """Fills the square `out`. The detectors lean on colour and are thrown by noise; landmarks need detail."""
        border = cv2.BORDER_CONSTANT if is_search else cv2.BORDER_REPLICATE
        step = region.side / len(out)
        noise = max(self.flaws.noise, _ROUNDING_NOISE) * exposure.gain
        is_noisy = noise > _HARMLESS_NOISE
        if is_noisy and step > 1.4:  # sampling one pixel in several would keep all of its noise
            large = np.empty((2 * len(out), 2 * len(out), 3), np.uint8)
            region.crop(self.pixels, large, border)
            cv2.resize(large, out.shape[:2], out, interpolation=cv2.INTER_AREA)
        else:
            region.crop(self.pixels, out, border)
        tint = self.flaws.tint if is_search or not self.flaws.is_grey else None
        if tint or exposure.gain > 1:
            cv2.LUT(out, _tone_curve(exposure, tint), out)
        if is_noisy:
            radius = min(1.3, 0.3 * math.sqrt(noise))  # in the picture's pixels
            cv2.GaussianBlur(out, (0, 0), min(3.0, max(radius / step, 0.5 * radius if is_search else 0.3)), out)
        elif not is_search and (amount := self._sharpening(region)):
            soft = cv2.GaussianBlur(out, (0, 0), min(self.flaws.blur / step, 8))
            cv2.addWeighted(out, 1 + amount, soft, -amount, 0, out)

    def _sharpening(self, region: Region) -> float:
        if not (blur := self.flaws.blur):
            return 0
        need = np.interp(blur, _BLUR_PIXELS, (0, 1)) * np.interp(blur / region.side, _BLUR_SHARES, (0, 1))
        return _MOST_SHARPENING * float(need)


def brightness(pixels: Pixels, region: Region, percentile: float) -> float:
    return _percentile(_levels(region.samples(pixels, 24)), percentile)


def _levels(samples: Pixels) -> np.ndarray:
    return np.maximum(np.maximum(samples[..., 0], samples[..., 1]), samples[..., 2]).ravel()


def _percentile(values: np.ndarray, percent: float) -> float:
    """A tenth of the cost of numpy's."""
    rank = int(values.size * percent / 100)
    return float(np.partition(values, rank, axis=None)[rank])


def _tone_curve(exposure: Exposure, tint: tuple[float, ...] | None) -> np.ndarray:
    raised = (_LEVELS - exposure.black).clip(0) * exposure.gain
    if tint:
        raised = raised[None, :, None] * tint
    room = (255 - _KNEE) * min(1, exposure.gain - 1) + 1e-3
    knee = 255 - room
    return np.where(raised > knee, knee + room * np.tanh((raised - knee) / room), raised).round().astype(np.uint8)


def _noise(grey: np.ndarray) -> float:
    """From the median diagonal detail, which edges hardly touch. Two pixels apart, since codecs smear noise."""
    levels = grey[: len(grey) // 4 * 4 : 2, : grey.shape[1] // 4 * 4 : 2].astype(np.int16)
    detail = np.abs(levels[::2, ::2] - levels[1::2, ::2] - levels[::2, 1::2] + levels[1::2, 1::2])
    return _percentile(detail, 50) / 2 / 0.6745 if detail.size else 0


def _blur(grey: np.ndarray) -> float:
    """More blur flattens a sharp edge a lot, and a blurred one little."""
    slopes = []
    for sigma in (1, 3):
        soft = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma)
        slopes.append(_percentile(cv2.magnitude(cv2.Sobel(soft, -1, 1, 0), cv2.Sobel(soft, -1, 0, 1))[::3, ::3], 99))
    if slopes[1] < _FAINTEST_EDGE:
        return 0
    ratio = max(slopes[0] / slopes[1], 1.05) ** 2
    return math.sqrt(max(0, 9 - ratio) / (ratio - 1))
