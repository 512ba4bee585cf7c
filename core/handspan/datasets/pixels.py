"""The frames that pixel networks read: 16 crops of the signer. A dataset decodes each clip once, and keeps them."""

import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from handspan.datasets.store import Dataset, Sample
from handspan.errors import HandspanError
from handspan.landmarks import Landmarks
from handspan.landmarks.activity import body_frame, frames_at, signing_part
from handspan.storage import write_atomically

CROPS, SIZE = 16, 112
_SIDE = 2.3  # of the crop, in shoulder widths


def signer_crops(landmarks: Landmarks, frames: Iterable[tuple[float, np.ndarray]]) -> np.ndarray:
    """(16, 112, 112, 3), evenly spaced over the sign. `frames` are on the landmarks' clock, and may hold more."""
    sign = signing_part(landmarks)
    wanted = sign.times[frames_at(sign.times, (np.arange(CROPS) + 0.5) / CROPS)]
    (x, y), width = body_frame(landmarks)
    box = np.array([x, y] * 2) + np.array([-1, -1, 1, 1]) * _SIDE * width / 2
    crops: list[np.ndarray] = []
    for time, pixels in frames:
        if count := int(np.searchsorted(wanted, time + 1e-3)) - len(crops):
            left, top, right, bottom = (box.clip(-2, 4) * len(pixels)).round().astype(int).tolist()
            picture = Image.fromarray(pixels).crop((left, top, max(right, left + 1), max(bottom, top + 1)))
            crops += [np.asarray(picture.resize((SIZE, SIZE), Image.Resampling.BILINEAR))] * count
        if len(crops) == CROPS:
            return np.stack(crops)
    raise HandspanError("The video is shorter than when it was imported; import it again.")


def crops_file(folder: Path, key: str) -> Path:
    return folder / "pixels" / f"{Path(key).name}.jpg"


def store_crops(folder: Path, key: str, crops: np.ndarray) -> None:
    """One tall JPEG. 112 is a multiple of its blocks, so frames do not bleed into each other."""
    strip = io.BytesIO()
    Image.fromarray(crops.reshape(-1, SIZE, 3)).save(strip, "JPEG", quality=92)
    crops_file(folder, key).parent.mkdir(exist_ok=True)
    write_atomically(crops_file(folder, key), strip.getvalue())


def cached_crops(dataset: Dataset, sample: Sample) -> np.ndarray:
    file = crops_file(dataset.folder, sample.key)
    if not file.exists():
        if not sample.media or not Path(sample.media["root"]).exists():
            raise HandspanError(
                f"This model reads pixels, and the video of {sample.source or sample.label} is not at hand; "
                "import the videos from a folder that stays, or keep their frames when you upload or record."
            )
        from handspan.datasets.importing.extraction import recorded_frames  # decoders load only when needed

        store_crops(dataset.folder, sample.key, signer_crops(dataset.landmarks(sample), recorded_frames(sample.media)))
    with Image.open(file) as strip:
        return np.array(strip).reshape(CROPS, SIZE, SIZE, 3)
