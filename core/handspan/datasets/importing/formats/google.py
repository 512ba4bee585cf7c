"""Google's parquet files with their train.csv: one isolated sign each, or many spelled sequences."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.files import File
from handspan.datasets.importing.formats.metadata import listed
from handspan.datasets.importing.sheets import Sheet
from handspan.datasets.importing.sources import Sources
from handspan.errors import HandspanError
from handspan.labels import identity
from handspan.landmarks.points import FACE, LEFT_HAND, POSE, RIGHT_HAND, Landmarks, Points, no_points
from handspan.landmarks.skeleton import FACE_MESH_INDICES

_FPS, _BATCH_FRAMES, _PHONE_ASPECT = 30, 4096, 9 / 16
# Google's name for each point that we keep, and its place in our layout.
_PLACES = {
    f"{name}_{index}": point
    for name, group in {"left_hand": LEFT_HAND, "right_hand": RIGHT_HAND, "pose": POSE, "face": FACE}.items()
    for point, index in enumerate(FACE_MESH_INDICES if group == FACE else range(group.stop - group.start), group.start)
}
_FACE_PROPORTION = 0.81  # from cheek to cheek over brow to chin, the median of WLASL's signers


def read(sources: Sources) -> Iterator[Entry]:
    """The indexes. An isolated sign's file is named after its sequence, and is read like any other clip."""
    found = list(listed(sources.take_sheets(_is_index), sources))
    shared = {entry.files[0].path.parent for entry, row in found if entry.files[0].path.stem != row["sequenceid"]}
    for entry, row in found:
        if entry.files[0].path.parent in shared:
            entry.sequence = identity(row["sequenceid"]) or "?"
            entry.source += f", sequence {entry.sequence}"
        yield entry


def _is_index(sheet: Sheet) -> bool:
    has_parquet = any(cell.endswith(".parquet") for _, cells in sheet.head for cell in cells)
    return has_parquet and bool(sheet.header("file", "label", "sequenceid"))


def with_sequences(entries: Sequence[Entry], sources: Sources) -> Iterator[Entry]:
    """These entries with their landmarks, a few in memory at a time: the real set is over 100 GB."""
    by_file: dict[File, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        by_file[entry.files[0]][entry.sequence].append(entry)
    for file, wanted in by_file.items():
        reason = "The sequence is listed, but is not in its file."
        try:
            for id, clip in (sequence for sequence in _sequences(file) if sequence[0] in wanted):
                take = hashlib.sha256(clip.points.tobytes()).hexdigest()[:12]  # copies are never split apart
                key = Entry("", landmarks=clip).digest(id)
                if are_thousandths := (clip.points[..., 1] > 20).any():
                    clip.points[..., :3] *= np.float32(1e-3)
                own = None if are_thousandths else sources.options.aspect or _aspect(clip.points, _PHONE_ASPECT)
                for entry in wanted.pop(id):
                    yield replace(entry, files=(), landmarks=clip, key=key, take=take, aspect=own)
        except HandspanError as error:
            reason = str(error)
        for entry in (entry for rest in wanted.values() for entry in rest):
            sources.report.skip(entry.source, reason)


def _sequences(file: File) -> Iterator[tuple[str, Landmarks]]:
    from pyarrow import ArrowException, parquet

    try:
        with file.on_disk() as path, parquet.ParquetFile(path, buffer_size=2**16, pre_buffer=False) as table:
            names = [name for name in table.schema_arrow.names if name[0] in "xyz" and name[2:] in _PLACES]
            places = [_PLACES[name[2:]] for name in names], ["xyz".index(name[0]) for name in names]
            ids = table.read(["sequence_id"])["sequence_id"].to_numpy().astype(str)
            unread, pieces = Counter(ids.tolist()), defaultdict(list)
            for batch in table.iter_batches(_BATCH_FRAMES, columns=["frame", *names], use_threads=False):
                rows = np.array([batch[n].to_numpy(zero_copy_only=False) for n in ("frame", *names)], np.float32).T
                own_ids, ids = ids[: len(batch)], ids[len(batch) :]
                for id, count in Counter(own_ids.tolist()).items():
                    pieces[id].append(rows[own_ids == id])
                    unread[id] -= count
                    if not unread[id]:
                        whole = np.concatenate(pieces.pop(id))
                        yield id, _clip(whole[:, :1], *places, whole[:, 1:])
    except (ArrowException, OSError, ValueError, KeyError, IndexError) as error:
        raise HandspanError("The file is damaged, or lacks the columns sequence_id, frame, x_right_hand_0.") from error


def read_isolated_sign(path: Path) -> Landmarks:
    from pyarrow import ArrowException, parquet

    try:
        table = parquet.ParquetFile(path).read(["frame", "type", "landmark_index", "x", "y", "z"])
        groups, indices = (table[name].to_numpy() for name in ("type", "landmark_index"))
        points = np.array([_PLACES.get(f"{g}_{i}", -1) for g, i in zip(groups, indices.tolist(), strict=True)], int)
        values = np.stack([table[name].to_numpy() for name in ("frame", "x", "y", "z")], -1)[points >= 0]
        clip = _clip(values[:, :1], points[points >= 0, None], [0, 1, 2], values[:, 1:])
    except (ArrowException, OSError, KeyError, IndexError) as error:
        raise HandspanError("The file is damaged, or needs the train.csv that lists its sequences.") from error
    clip.points[..., :3:2] *= _aspect(clip.points, 1)
    return clip


def _clip(frames: np.ndarray, points: ArrayLike, axes: ArrayLike, values: np.ndarray) -> Landmarks:
    """Each value goes to its frame, point and axis."""
    numbers, rows = np.unique(frames, return_inverse=True)
    clip = np.repeat(no_points("body")[None], len(numbers), 0)
    clip[rows.reshape(-1, 1), np.asarray(points), np.asarray(axes)] = values
    seen = np.isfinite(clip[..., :2]).all(-1)
    clip[..., 2], clip[..., 3] = np.nan_to_num(clip[..., 2]), 1
    clip[~seen] = np.nan
    return Landmarks(clip, ((numbers - numbers[0]) / _FPS).astype(np.float32))


def _aspect(points: Points, usual: float) -> float:
    """The files hold fractions of a picture whose shape they omit, so infer it from the face."""
    width = np.abs(points[:, _PLACES["face_234"], 0] - points[:, _PLACES["face_454"], 0])
    height = np.abs(points[:, _PLACES["face_10"], 1] - points[:, _PLACES["face_152"], 1])
    seen = (width > 0) & (height > 0)
    return float(_FACE_PROPORTION * np.median(height[seen] / width[seen])) if seen.any() else usual
