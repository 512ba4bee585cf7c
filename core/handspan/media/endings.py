"""Whether a video file was cut short. FFmpeg ends such a file quietly, and a live recording states no length."""

import os
from typing import BinaryIO

_EBML_SEGMENT, _EBML_CLUSTER = 0x18538067, 0x1F43B675
_TRANSPORT_PACKET_BYTES = (188, 192, 204)
_LONGEST_OGG_PAGE = 65_307


def stops_midway(file: BinaryIO, container: str) -> bool:
    """Whether the file stops inside one of its own units. `container` is FFmpeg's name for its format."""
    size = file.seek(0, os.SEEK_END)
    match container.split(",")[0]:
        case "matroska":
            return _matroska_end(file, size) > size
        case "mov":
            return _mp4_end(file, size) > size
        case "mpegts":
            return all(size % packet for packet in _TRANSPORT_PACKET_BYTES)
        case "ogg":
            file.seek(max(0, size - _LONGEST_OGG_PAGE))
            page = file.read().rpartition(b"OggS\0")[2]  # flags, 20 bytes, a count, that many lengths, the data
            return len(page) < 22 or len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]])
    return False


def _matroska_end(file: BinaryIO, size: int) -> int:
    """Where the last element says that it ends. A live recording's segment and clusters leave that to their parts."""
    end = 0
    while end < size:
        file.seek(end)
        head = file.read(12).ljust(12, b"\x80")
        name_bytes = 9 - head[0].bit_length()
        if name_bytes > 4 or not head[name_bytes]:
            break  # padding
        length_bytes = 9 - head[name_bytes].bit_length()
        unknown = (1 << 7 * length_bytes) - 1
        length = int.from_bytes(head[name_bytes : name_bytes + length_bytes]) & unknown
        is_open = length == unknown and int.from_bytes(head[:name_bytes]) in (_EBML_SEGMENT, _EBML_CLUSTER)
        if not is_open and int.from_bytes(head[:name_bytes]) == _EBML_SEGMENT:
            return end + name_bytes + length_bytes + length  # whatever follows is no part of the video
        end += name_bytes + length_bytes + (0 if is_open else length)
    return end


def _mp4_end(file: BinaryIO, size: int) -> int:
    """Where the last box of frames says that it ends. Phones append data of their own, which is no box."""
    start = end = 0
    while start + 8 <= size:
        file.seek(start)
        head = file.read(16)
        length = int.from_bytes(head[:4])
        length = int.from_bytes(head[8:]) if length == 1 else length
        if length < 8:
            break
        start += length
        if head[4:8] in (b"mdat", b"moof"):
            end = start + (head[4:8] == b"moof")  # a fragment's index is followed by its frames
    return end
