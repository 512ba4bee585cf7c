"""What Pillow reads: still pictures, and animated GIF, PNG, WebP and AVIF."""

import io
import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from handspan.errors import HandspanError, TooLarge
from handspan.media.frames import Frame, IncompleteVideo, Pixels, open_file

pillow_heif.register_heif_opener()

# The trackers look at crops of at most 256 pixels, so more than this only costs time.
MAX_SIDE = 1280
# The memory that each format's decoder takes for a pixel, measured with transparency.
_BYTES_PER_PIXEL = {
    "JPEG": 4,
    "PNG": 4,
    "WEBP": 17,
    "AVIF": 14,
    "HEIF": 9,
    "GIF": 3,
    "BMP": 4,
    "TIFF": 9,
    "JPEG2000": 25,
    "PPM": 4,
}
FORMATS = tuple(_BYTES_PER_PIXEL)
# Several pictures in any other format are pages, a burst or a depth map, and the first one counts.
_ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
_ANIMATION_BYTES_PER_PIXEL = 25  # each frame is laid over copies of those before it
# Counted after a JPEG's decoder has scaled it down, so a 200-megapixel phone photo fits.
MAX_MEGAPIXELS = 110
MAX_DECODING_BYTES = 1_000_000_000
# Pillow's own check comes before that scaling, and would refuse such a photo.
Image.MAX_IMAGE_PIXELS = 260_000_000
_TILE_SIDE = 1024
_SHRINKING_BYTES = 60_000_000
_DAMAGE = (OSError, ValueError, EOFError, SyntaxError, RuntimeError, IndexError)


def has_picture_format(path: Path) -> bool:
    return _is_animation(path) is not None


def is_picture(path: Path) -> bool:
    """An animation is a video, and a GIF of one frame is a picture."""
    return _is_animation(path) is False


def read_picture(source: Path | bytes, max_side: int = MAX_SIDE, max_megapixels: float = MAX_MEGAPIXELS) -> Pixels:
    """The picture as a viewer would show it, no larger than `max_side`."""
    with _opened(source, max_side, max_megapixels) as (image, _):
        return _shown(image, max_side)


def read_animation(path: Path, max_side: int) -> Iterator[Frame]:
    with _opened(path, max_side) as (image, _):
        time = 0.0
        for number in itertools.count():
            try:
                image.seek(number)
                pixels = _shown(image, max_side)
            except _DAMAGE as error:
                if not number:
                    raise
                if isinstance(error, EOFError) and _is_whole(image, path, number):
                    return
                raise IncompleteVideo.cut(time) from error
            yield Frame(time, pixels)
            # As in browsers, a frame that asks for 10 ms or less is shown for 100.
            milliseconds = image.info.get("duration", 0)
            time += milliseconds / 1000 if milliseconds > 10 else 0.1


def picture_bytes(path: Path) -> int:
    with _opened(path, MAX_SIDE) as (_, needed):
        return needed + _SHRINKING_BYTES + path.stat().st_size


def _is_animation(path: Path) -> bool | None:
    """None for a file that is in none of the picture formats."""
    with open_file(path) as file:
        try:
            return _is_animated(Image.open(file, formats=FORMATS))
        except UnidentifiedImageError:
            return None
        except (*_DAMAGE, Image.DecompressionBombError):
            return False  # It starts like a picture, and reading it will say what is wrong.


def _is_animated(image: Image.Image) -> bool:
    return image.format in _ANIMATED_FORMATS and getattr(image, "is_animated", False)


def _is_whole(image: Image.Image, path: Path, frames: int) -> bool:
    """A GIF does not state how many frames it has, but closes with a semicolon."""
    if image.format != "GIF":
        return frames >= getattr(image, "n_frames", 0)
    with open_file(path) as file:
        file.seek(max(0, path.stat().st_size - 1024))  # some programs add padding
        return file.read().rstrip(b"\0\r\n ").endswith(b";")


@contextmanager
def _opened(
    source: Path | bytes, max_side: int, max_megapixels: float = MAX_MEGAPIXELS
) -> Iterator[tuple[Image.Image, int]]:
    """The picture, not yet decoded, and the bytes that decoding it will take."""
    file: BinaryIO = io.BytesIO(source) if isinstance(source, bytes) else open_file(source)
    try:
        with file, Image.open(file, formats=FORMATS) as image:
            stored = image.width * image.height
            shrink = min(1, max_side / max(image.size))
            image.draft("RGB", (round(image.width * shrink) or 1, round(image.height * shrink) or 1))
            if image.width * image.height > max_megapixels * 1e6:
                raise _too_large(max_megapixels)
            if (needed := _bytes_needed(image, stored)) > MAX_DECODING_BYTES:
                raise _too_large(int(stored / 1e6 * MAX_DECODING_BYTES / needed), " for a file of its kind")
            yield image, needed
    except Image.DecompressionBombError as error:
        raise _too_large(max_megapixels) from error
    except UnidentifiedImageError as error:
        raise HandspanError("This is not a JPEG, PNG, WebP, HEIC, AVIF or GIF picture.") from error
    except _DAMAGE as error:
        raise HandspanError("The picture is damaged or cut short.") from error


def _too_large(megapixels: float, scope: str = "") -> TooLarge:
    return TooLarge(f"The picture is larger than the limit of {megapixels:g} megapixels{scope}.")


def _bytes_needed(image: Image.Image, stored_pixels: int) -> int:
    each = _ANIMATION_BYTES_PER_PIXEL if _is_animated(image) else _BYTES_PER_PIXEL.get(str(image.format), 4)
    needed = each * (image.width + 2) * (image.height + 2)  # each row and column costs a little too
    if image.info.get("progressive"):  # every coefficient is kept until the last scan, however small the result
        blocks = [across * down for _, across, down, _ in getattr(image, "layer", ())]
        needed += math.ceil(2 * stored_pixels * sum(blocks) / max(*blocks, 1))
    return needed


def _shown(image: Image.Image, max_side: int) -> Pixels:
    image.load()
    factor = max(image.size) // max_side
    rgb = _reduced(image, factor) if factor > 1 else _as_rgb(image)
    if (shrink := max_side / max(rgb.size)) < 1:
        rgb = rgb.resize((round(rgb.width * shrink) or 1, round(rgb.height * shrink) or 1), Image.Resampling.BILINEAR)
    if (orientation := image.getexif().get(ExifTags.Base.Orientation, 1)) != 1:
        rgb.getexif()[ExifTags.Base.Orientation] = orientation
        rgb = ImageOps.exif_transpose(rgb)
    return np.asarray(rgb)


def _reduced(image: Image.Image, factor: int) -> Image.Image:
    """Tile by tile, since converting a large picture whole would copy it several times."""
    reduced = Image.new("RGB", (math.ceil(image.width / factor), math.ceil(image.height / factor)))
    side = factor * math.ceil(_TILE_SIDE / factor)
    for top, left in itertools.product(range(0, image.height, side), range(0, image.width, side)):
        tile = image.crop((left, top, min(left + side, image.width), min(top + side, image.height)))
        reduced.paste(_as_rgb(tile).reduce(factor), (left // factor, top // factor))
    return reduced


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow clips 16-bit grey instead of scaling it
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
