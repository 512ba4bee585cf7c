import io
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from handspan.errors import HandspanError
from handspan.media.frames import Pixels, open_file

pillow_heif.register_heif_opener()

# The trackers look at crops of at most 256 pixels, so more than this only costs time.
MAX_SIDE = 1280
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "BMP", "TIFF")
# Counted after a JPEG's decoder has scaled it down, so a 200-megapixel phone photo fits.
MAX_MEGAPIXELS = 110
# Pillow's own check comes before that scaling, and would refuse such a photo.
Image.MAX_IMAGE_PIXELS = 260_000_000


def is_picture(path: Path) -> bool:
    with open_file(path) as file:
        try:
            Image.open(file, formats=FORMATS)
        except UnidentifiedImageError:
            return False
        except (OSError, ValueError, EOFError, Image.DecompressionBombError):
            pass  # It starts like a picture, and reading it will say what is wrong.
    return True


def read_picture(source: Path | bytes, max_side: int = MAX_SIDE, max_megapixels: float = MAX_MEGAPIXELS) -> Pixels:
    """The picture as a viewer would show it, no larger than `max_side`."""
    too_large = HandspanError(f"The picture is larger than the limit of {max_megapixels:g} megapixels.")
    file: BinaryIO = io.BytesIO(source) if isinstance(source, bytes) else open_file(source)
    try:
        with file, Image.open(file, formats=FORMATS) as image:
            shrink = min(1, max_side / max(image.size))
            image.draft("RGB", (round(image.width * shrink) or 1, round(image.height * shrink) or 1))
            if image.width * image.height > max_megapixels * 1e6:
                raise too_large
            ImageOps.exif_transpose(image, in_place=True)
            rgb = _as_rgb(image)
            rgb.thumbnail((max_side, max_side), Image.Resampling.BILINEAR)
            return np.asarray(rgb)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        raise HandspanError("This is not a JPEG, PNG, WebP or HEIC picture.") from error
    except (OSError, ValueError, EOFError, SyntaxError, RuntimeError) as error:
        raise HandspanError("The picture is damaged or cut short.") from error


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # Pillow clips 16-bit grey instead of scaling it
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
