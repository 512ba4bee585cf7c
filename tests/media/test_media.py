import io

import numpy as np
import pytest
from PIL import Image

from handspan import HandspanError
from handspan.media import is_picture, read_picture, read_video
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


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF"])
def test_a_picture_is_turned_as_its_exif_says_whatever_its_name(tmp_path, format):
    exif = Image.Exif()
    exif[0x0112] = 6
    file = tmp_path / "صورة %d: one.mp4"
    Image.fromarray(np.rot90(marked())).save(file, format, exif=exif.tobytes())
    assert is_picture(file)
    assert_upright(read_picture(file))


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


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {}),
        ("b.mp4", "libx264", {"movflags": "faststart"}),
        ("a.mkv", "libx264", {}),
        ("a.avi", "mpeg4", {}),
    ],
)
def test_a_cut_video_is_an_error_and_not_a_shorter_video(tmp_path, name, codec, options):
    file = write_video(tmp_path / name, moving(), codec, options=options)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(HandspanError, match="cut short"):
        list(read_video(file))


def test_a_playlist_is_not_followed(tmp_path):
    write_video(tmp_path / "a.mp4", moving(1))
    (tmp_path / "list.txt").write_text("ffconcat version 1.0\nfile a.mp4\n")
    with pytest.raises(HandspanError, match="not a picture or a video"):
        list(read_video(tmp_path / "list.txt"))


def test_a_title_that_is_not_utf8_is_no_obstacle(tmp_path):
    file = write_video(tmp_path / "a.mkv", [(0, marked())])
    file.write_bytes(file.read_bytes().replace(b"Lavf", b"L\xe9\xff\xfe"))
    assert_upright(next(read_video(file)).pixels)
