import io
import subprocess
import sys

import av
import numpy as np
import pytest
from PIL import Image

from handspan import HandspanError
from handspan.media import IncompleteVideo, decoding_bytes, is_picture, read_picture, read_video, stated_duration
from tests.support.recordings import write_video


def marked(width=96, height=64):
    """Red at the top left, on grey."""
    pixels = np.full((height, width, 3), 128, np.uint8)
    pixels[: height // 2, : width // 2] = (255, 0, 0)
    return pixels


def assert_upright(pixels):
    assert pixels.shape == (64, 96, 3)
    assert np.abs(pixels.astype(int) - marked()).mean() < 8


def moving(seconds=4):
    random = np.random.default_rng(0)
    return [(i / 30, random.integers(256, size=(64, 96, 3), dtype=np.uint8)) for i in range(30 * seconds)]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF"])
def test_a_picture_is_turned_as_its_exif_says_whatever_its_name(tmp_path, format):
    exif = Image.Exif()
    exif[0x0112] = 6
    file = tmp_path / "صورة %d: one.mp4"
    Image.fromarray(np.rot90(marked())).save(file, format, exif=exif.tobytes())
    assert is_picture(file)
    assert_upright(read_picture(file))
    assert np.abs(read_picture(file, 24).astype(int) - marked(24, 16)).mean() < 8


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "AVIF"])
def test_one_frame_is_a_picture_and_several_are_a_video(tmp_path, format):
    first, *rest = (Image.fromarray(np.roll(marked(), shift, 1)) for shift in (40, 20, 0))
    rest[-1].save(tmp_path / "one", format)
    assert is_picture(tmp_path / "one")
    assert_upright(read_picture(tmp_path / "one"))
    first.save(tmp_path / "three", format, save_all=True, append_images=rest, duration=[50, 200, 50])
    frames = list(read_video(tmp_path / "three"))
    assert not is_picture(tmp_path / "three")
    assert [frame.time for frame in frames] == pytest.approx([0, 0.05, 0.25])
    assert_upright(frames[-1].pixels)


@pytest.mark.parametrize("format", ["TIFF", "MPO", "HEIF"])
def test_the_first_of_several_pages_is_the_picture(tmp_path, format):
    Image.fromarray(marked()).save(tmp_path / "a", format, save_all=True, append_images=[Image.new("RGB", (96, 64))])
    assert is_picture(tmp_path / "a")
    assert_upright(read_picture(tmp_path / "a"))


@pytest.mark.parametrize(
    ("mode", "colour", "expected"),
    [("RGBA", (9, 9, 9, 0), 255), ("LA", (60, 255), 60), ("L", 90, 90), ("I;16", 0x5000, 0x50), ("1", 1, 255)],
)
def test_alpha_lies_on_white_and_grey_becomes_rgb(mode, colour, expected):
    Image.new(mode, (8, 8), colour).save(content := io.BytesIO(), "PNG")
    assert read_picture(content.getvalue()).tolist() == [[[expected] * 3] * 8] * 8


def test_a_large_photo_is_shrunk_and_one_past_the_limit_is_refused():
    Image.new("L", (4000, 3000)).save(photo := io.BytesIO(), "JPEG")
    assert read_picture(photo.getvalue()).shape == (960, 1280, 3)
    Image.new("1", (12000, 12000)).save(huge := io.BytesIO(), "PNG")
    with pytest.raises(HandspanError, match="110 megapixels"):
        read_picture(huge.getvalue())


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.mov", "libx265"), ("a.webm", "libvpx"), ("a.mkv", "libx264"), ("a.avi", "mpeg4")],
)
def test_every_container_gives_every_frame(tmp_path, name, codec):
    file = write_video(tmp_path / name, [(i / 30, marked()) for i in range(10)], codec).rename(
        tmp_path / "http:x %03d.txt"
    )
    frames = list(read_video(file))
    assert not is_picture(file)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(10) / 30, abs=0.002)
    assert_upright(frames[-1].pixels)


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_phone_video_is_turned_upright(tmp_path, rotation):
    assert_upright(next(read_video(write_video(tmp_path / "a.mp4", [(0, marked())], rotation=rotation))).pixels)


def test_a_live_webm_keeps_its_uneven_times(tmp_path):
    times = [0, 0.03, 0.2, 0.21, 1.5]
    file = write_video(tmp_path / "a.webm", [(time, marked()) for time in times], "libvpx", options={"live": "1"})
    assert [frame.time for frame in read_video(file)] == pytest.approx(times, abs=0.002)


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_each_of_the_eight_display_matrices_is_followed(tmp_path, degrees, flip):
    shown = marked()
    stored = np.ascontiguousarray(np.rot90(shown[:, ::-1] if flip else shown, -degrees // 90))
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("mpeg4", 30, height=stored.shape[0], width=stored.shape[1])
        stream.set_display_rotation(degrees, hflip=flip)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(stored)), *stream.encode()])
    assert_upright(next(read_video(tmp_path / "a.mp4")).pixels)


@pytest.mark.parametrize("second_start", [0, 0.5, 5000])
def test_joined_recordings_play_one_after_the_other(tmp_path, second_start):
    parts = [
        write_video(tmp_path / f"{n}.ts", [(s + t, p) for t, p in moving(1)]) for n, s in enumerate((0, second_start))
    ]
    (tmp_path / "both").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert [frame.time for frame in read_video(tmp_path / "both")] == pytest.approx(np.arange(60) / 30, abs=0.01)
    assert stated_duration(tmp_path / "both") < 3


def assert_cut_short(file, frame_count):
    whole = file.read_bytes()
    assert len(list(read_video(file))) == frame_count
    for share in (0.41, 0.77, 0.93):
        file.write_bytes(whole[: round(share * len(whole))])
        frames = []
        with pytest.raises(IncompleteVideo, match="ends early"):
            frames.extend(read_video(file))
        assert (share - 0.25) * frame_count < len(frames) < frame_count


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"movflags": "faststart"}),
        ("a.mp4", "libx264", {"movflags": "empty_moov", "frag_duration": "200000"}),
        ("a.mkv", "libx264", {}),
        ("a.mkv", "libx264", {"live": "1"}),
        ("a.webm", "libvpx", {"live": "1"}),
        ("a.avi", "mpeg4", {}),
        ("a.ts", "libx264", {}),
        ("a.flv", "libx264", {}),
        ("a.ogv", "libvpx", {"page_duration": "100000"}),
    ],
)
def test_a_cut_video_gives_what_it_has_and_then_says_so(tmp_path, name, codec, options):
    assert_cut_short(write_video(tmp_path / name, moving(2), codec, options=options), 60)


@pytest.mark.parametrize("format", ["GIF", "PNG"])
def test_so_does_a_cut_animation(tmp_path, format):
    first, *rest = (Image.fromarray(pixels[..., 0]) for _, pixels in moving(1))
    first.save(tmp_path / "a", format, save_all=True, append_images=rest)
    assert_cut_short(tmp_path / "a", 30)


def test_an_mp4_that_lost_its_index_is_refused(tmp_path):
    file = write_video(tmp_path / "a.mp4", moving(1))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(HandspanError, match="cut short"):
        next(read_video(file))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_data_after_a_whole_video_is_no_cut(tmp_path, name):
    file = write_video(tmp_path / name, moving(1))
    file.write_bytes(file.read_bytes() + b"a phone's own trailer")
    assert len(list(read_video(file))) == 30


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_large_picture_takes_no_more_memory_than_foretold(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGBA", (6000, 5000)).save(tmp_path / "a.png", exif=exif, compress_level=1)
    code = """import re, sys, pathlib, handspan.media
def peak(): return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before = peak()
print(handspan.media.read_picture(pathlib.Path(sys.argv[1])).shape[0], peak() - before)"""
    height, taken = map(int, subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.png"]).split())
    assert height == 1280
    assert taken < decoding_bytes(tmp_path / "a.png") < 200e6


def test_a_playlist_is_not_followed(tmp_path):
    write_video(tmp_path / "a.mp4", moving(1))
    (tmp_path / "list.txt").write_text("ffconcat version 1.0\nfile a.mp4\n")
    with pytest.raises(HandspanError, match="not a picture or a video"):
        list(read_video(tmp_path / "list.txt"))


def test_a_title_that_is_not_utf8_is_no_obstacle(tmp_path):
    file = write_video(tmp_path / "a.mkv", [(0, marked())])
    file.write_bytes(file.read_bytes().replace(b"Lavf", b"L\xe9\xff\xfe"))
    assert_upright(next(read_video(file)).pixels)
