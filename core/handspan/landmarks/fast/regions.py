"""Rotated square crops. A point is a complex number, x + iy in pixels, so turning and scaling is a product."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from handspan.landmarks.tracker import Pixels


class Region(NamedTuple):
    centre: complex
    right: complex  # from the centre to the middle of the crop's right edge
    mirrored: bool = False

    @classmethod
    def facing(cls, centre: complex, up: complex, side: float, lift: float = 0) -> "Region":
        """A square whose top points along `up`, moved `lift` pixels that way."""
        up = up / abs(up) if up else -1j
        return cls(centre + up * lift, up * 1j * max(side, 2) / 2)

    @classmethod
    def around(cls, points: NDArray[np.complexfloating], up: complex, scale: float, lift: float = 0) -> "Region":
        """`scale` times the points' longer extent, lifted by a share of their height."""
        right = up * 1j / abs(up) if up else 1
        upright = (points / right).tolist()
        xs, ys = [p.real for p in upright], [p.imag for p in upright]
        width, height = max(xs) - min(xs), max(ys) - min(ys)
        centre = complex(min(xs) + width / 2, min(ys) + height / 2) * right
        return cls.facing(centre, up, scale * max(width, height), lift * height)

    @classmethod
    def whole(cls, pixels: Pixels, scale: float = 1) -> "Region":
        height, width = pixels.shape[:2]
        return cls(complex(width, height) / 2, scale * max(width, height) / 2)

    @property
    def side(self) -> float:
        return 2 * abs(self.right)

    def varied(self, by: complex = 1, mirrored: bool = False) -> "Region":
        return Region(self.centre, self.right * by, mirrored)

    def is_near(self, other: "Region", share: float) -> bool:
        return abs(self.centre - other.centre) < share * max(self.side, other.side)

    @classmethod
    def tiles(cls, pixels: Pixels) -> list["Region"]:
        """Overlapping squares of half the picture's longer side, the middle ones first."""
        whole = cls.whole(pixels)
        half = whole.side / 4
        xs, ys = (
            np.linspace(
                min(half, extent / 2), max(extent - half, extent / 2), max(1, math.ceil(0.7 * extent / half - 0.2))
            )
            for extent in (pixels.shape[1], len(pixels))
        )
        return sorted((cls(complex(x, y), half) for x in xs for y in ys), key=lambda t: abs(t.centre - whole.centre))

    def stride(self, pixels: Pixels, count: int) -> int:
        return math.ceil(min(self.side, max(pixels.shape)) / count)

    def samples(self, pixels: Pixels, count: int) -> Pixels:
        """Up to `count` by `count` pixels of the upright square, and at least the one nearest to it."""
        reach, stride = abs(self.right), self.stride(pixels, count)
        rows, columns = (
            slice(min(max(int(middle - reach), 0), extent - 1), max(int(middle + reach), 0) + 1, stride)
            for middle, extent in ((self.centre.imag, len(pixels)), (self.centre.real, pixels.shape[1]))
        )
        return pixels[rows, columns]

    def crop(self, pixels: Pixels, out: Pixels, border: int) -> None:
        across, down, corner = self._axes(len(out))
        to_picture = np.array([[across.real, down.real, corner.real], [across.imag, down.imag, corner.imag]])
        cv2.warpAffine(pixels, to_picture, out.shape[:2], out, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, border)

    def locate(self, in_crop: NDArray[np.float32], size: int) -> NDArray[np.complex64]:
        """(..., 2 or more) coordinates in a crop of `size` pixels -> points in the picture."""
        across, down, corner = self._axes(size)
        return np.asarray(in_crop[..., 0] * across + in_crop[..., 1] * down + corner)

    def _axes(self, size: int) -> tuple[complex, complex, complex]:
        step = complex(self.right) * 2 / size
        across, down = -step if self.mirrored else step, step * 1j
        return across, down, complex(self.centre) - (across + down) * size / 2
