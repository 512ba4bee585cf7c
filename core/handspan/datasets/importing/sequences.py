"""Parquet files of many clips, a row for each frame. They can be larger than memory, so they are read in batches."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np

from handspan.datasets.importing.files import File
from handspan.datasets.importing.tracked_clips import PARQUET_FPS, PARQUET_POINTS
from handspan.errors import HandspanError
from handspan.landmarks.points import CHANNELS, POINT_COUNTS, Landmarks

_BATCH_FRAMES = 4096


def read_sequences(file: File, wanted: Collection[str]) -> Iterator[tuple[str, Landmarks]]:
    """Each wanted sequence's id and landmarks, in the file's own units."""
    import pyarrow
    import pyarrow.parquet

    try:
        with file.on_disk() as path, pyarrow.parquet.ParquetFile(path, buffer_size=2**16, pre_buffer=False) as table:
            names = set(table.schema_arrow.names)
            places = {
                name: (point, axis)
                for (group, index), point in PARQUET_POINTS.items()
                for axis, letter in enumerate("xyz")
                if (name := f"{letter}_{group}_{index}") in names
            }
            if not places or not {"sequence_id", "frame"} <= names:
                raise HandspanError("The file lacks the columns sequence_id, frame and x_right_hand_0.")
            ids = table.read(["sequence_id"]).column(0).to_numpy().astype(str)
            unread = dict(zip(*np.unique(ids, return_counts=True), strict=True))
            pieces: dict[str, list[np.ndarray]] = defaultdict(list)
            for batch in table.iter_batches(_BATCH_FRAMES, columns=["frame", *places], use_threads=False):
                columns = [batch[name].to_numpy(zero_copy_only=False) for name in ("frame", *places)]
                rows, own_ids, ids = np.array(columns, np.float32).T, ids[: len(batch)], ids[len(batch) :]
                for id in filter(wanted.__contains__, dict.fromkeys(own_ids.tolist())):
                    pieces[id].append(rows[own_ids == id])
                    unread[id] -= len(pieces[id][-1])
                    if not unread[id]:
                        yield id, _landmarks(np.concatenate(pieces.pop(id)), list(places.values()))
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise HandspanError("The file is damaged, or is not a parquet file of landmarks.") from error


def _landmarks(rows: np.ndarray, places: list[tuple[int, int]]) -> Landmarks:
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    points = np.full((len(rows), POINT_COUNTS["body"], CHANNELS), np.nan, np.float32)
    points[:, *zip(*places, strict=True)] = rows[:, 1:]
    seen = np.isfinite(points[..., :2]).all(-1)
    points[..., 2], points[..., 3] = np.nan_to_num(points[..., 2]), 1
    points[~seen] = np.nan
    return Landmarks(points, (rows[:, 0] - rows[0, 0]) / np.float32(PARQUET_FPS))
