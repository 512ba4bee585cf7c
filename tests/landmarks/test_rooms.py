"""The trackers in poor light, at a distance and in company."""

from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handspan import Recognizer
from handspan.landmarks import ADVICE, open_tracker
from handspan.landmarks.activity import hand_size, hands_by_prominence
from handspan.landmarks.fast import networks
from handspan.landmarks.fast.hand import Hand
from handspan.landmarks.fast.people import People
from handspan.landmarks.fast.picture import Exposure, Flaws, Picture
from handspan.landmarks.fast.regions import Region
from handspan.landmarks.fast.runtime import compiled
from handspan.landmarks.fast.stills import find_hands
from handspan.landmarks.points import both_hands, is_present
from handspan.media import read_picture
from tests.support import recordings, rooms


@cache
def held_letter():
    """A third of a second of a man holding up a D, and his landmarks."""
    frames = recordings.webcam_frames("david.mp4")[54:66:3]
    points = open_tracker("body").track_clip(frames).points
    return [time for time, _ in frames], rooms.Scene([pixels for _, pixels in frames], points, *rooms.bystanders())


def gap(points, clean):
    hand, wanted = (hands_by_prominence(one)[0, :, :2] for one in (points, clean))
    return np.linalg.norm(hand - wanted, axis=-1).mean() / hand_size(wanted)


@pytest.mark.parametrize("room", rooms.ROOMS)
def test_the_signers_hand_and_no_other_is_found_in_any_room(real, room):
    times, scene = held_letter()
    film = rooms.filmed(room, scene)
    found = [
        open_tracker(scope).track_clip(zip(times, film.pictures, strict=True)).points[-1] for scope in ("hands", "body")
    ]
    for points in (*found, open_tracker().find(film.pictures[-1])):
        assert is_present(both_hands(points)).sum() == 1
        assert gap(film.restored(points), scene.points[-1]) < 0.06


def test_a_crop_of_a_good_picture_is_left_as_it_is(real):
    pixels = held_letter()[1].pictures[0]
    region = find_hands(pixels)[0][0].region
    picture = Picture(pixels, Flaws.measure(pixels, Region.whole(pixels), None))
    shown, plain = np.empty((2, 224, 224, 3), np.uint8)
    picture.show(region, Exposure.for_skin(pixels, region), shown, is_search=False)
    region.crop(pixels, plain, cv2.BORDER_REPLICATE)
    assert (shown == plain).all()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.tuples(st.integers(1, 90), st.integers(1, 90)),
    st.sampled_from([1, 4, 256]),
    st.complex_numbers(max_magnitude=300),
    st.complex_numbers(min_magnitude=1, max_magnitude=3000),
)
def test_any_crop_of_any_picture_can_be_shown(shape, levels, centre, right):
    pixels, region = np.random.default_rng(0).integers(levels, size=(*shape, 3), dtype=np.uint8), Region(centre, right)
    picture = Picture(pixels, Flaws.measure(pixels, region, region))
    for exposure in (Exposure.for_skin(pixels, region), Exposure.for_view(pixels, region, for_shadows=True)):
        assert 1 <= exposure.gain <= 30
        picture.show(region, exposure, np.empty((16, 16, 3), np.uint8), is_search=levels == 4)
    tiles = Region.tiles(pixels)
    for corner in (0, shape[1], 1j * shape[0], complex(shape[1], shape[0]), Region.whole(pixels).centre):
        assert any(
            max(abs((corner - t.centre).real), abs((corner - t.centre).imag)) <= t.side / 2 + 1e-6 for t in tiles
        )


def test_integers_read_a_hand_as_floats_do(real):
    floats, crop = compiled(networks.HAND.model(), "f32"), np.empty((224, 224, 3), np.uint8)
    for letter in "BMRY":
        pixels = read_picture(real.photos("cortic", letter)[1])
        region = find_hands(pixels)[0][0].region
        region.crop(pixels, crop, cv2.BORDER_REPLICATE)
        wanted = floats.infer(crop[None])[0].reshape(21, 3)
        found = networks.HAND(Picture(pixels), region, Exposure())[0].reshape(21, 3)
        assert np.linalg.norm((found - wanted)[:, :2], axis=-1).mean() < 0.01 * hand_size(wanted)


def test_a_drifting_hand_is_moved_and_one_that_bends_a_finger_is_read_again(real):
    pixels = held_letter()[1].pictures[0]
    hand = Hand.read(Picture(pixels), find_hands(pixels)[0][0].region).followed(Picture(pixels), 0)
    drifted = hand.followed(Picture(np.roll(pixels, -1, 1)), 0.03)
    assert drifted.thumbnail is hand.thumbnail is not None
    assert (drifted.xy - hand.xy).mean() == pytest.approx(-1, abs=0.4)
    bent, (x, y) = pixels.copy(), (round(hand.xy[8].real), round(hand.xy[8].imag))
    bent[y - 20 : y + 20, x - 20 : x + 20] = pixels[y - 26 : y + 14, x - 20 : x + 20]
    assert hand.followed(Picture(bent), 0.03).thumbnail is not hand.thumbnail


def two_people(second_face):
    people = People()
    people.update([Region(400 + 150j, 40), Region(800 + 150j, second_face / 2)], Region(560 + 300j, 560), 0)
    return people, Region(330 + 220j, 55), Region(850 + 200j, 0.7 * second_face)


def test_someone_beside_the_signer_takes_over_only_by_signing_while_the_signer_rests():
    people, own, other = two_people(80)
    assert people.is_signers(own, 0) and not people.is_signers(other, 1)
    assert not people.is_signers(other, 3)  # held still, as under a chin
    assert people.is_signers(other._replace(centre=other.centre - 40j), 3.1)
    assert not people.is_signers(own, 3.2)


def test_the_signer_may_reach_across_a_neighbour():
    people, own, _ = two_people(80)
    assert people.is_signers(own, 0) and people.is_signers(Region(670 + 220j, 55), 0.5, was_signers=True)


def test_someone_behind_waits_longer_and_gives_way_at_once():
    people, own, other = two_people(45)
    assert not people.is_signers(other, 3)
    assert people.is_signers(other._replace(centre=other.centre - 20j), 6)
    assert people.is_signers(own, 6.1)


@pytest.mark.parametrize("model", ["asl-letters", "asl-words"])
def test_a_stream_says_why_it_cannot_see(real, model):
    recognizer, idler = Recognizer(model), rooms.bystanders()[1]
    far = np.full((480, 640, 3), 140, np.uint8)
    far[200:272, 200:296] = cv2.resize(
        idler[:, (idler.shape[1] - 640) // 2 :][:, :640], (96, 72), interpolation=cv2.INTER_AREA
    )
    for pixels, problem in (
        (idler, None),
        (idler // 50, "too dark"),
        (far, "come closer"),
        (np.full_like(far, 255), "too bright"),
        (np.full_like(far, 140), "nobody in view"),
    ):
        with recognizer.stream() as stream:
            assert [stream.feed(pixels, time).problem for time in (0, 0.1)] == [problem] * 2
            assert stream.finish().to_json()["remarks"] == ([ADVICE[problem]] if problem else [])
    assert model == "asl-words" or recognizer.recognize(idler // 50).problem == "too dark"


def test_a_cut_video_is_read_with_a_remark_and_a_single_frame_as_a_picture(real, tmp_path):
    recognizer, pixels = Recognizer(), held_letter()[1].pictures[0]
    file = real.write_video(
        tmp_path / "a.mkv", ((n / 30, rooms.exposed(pixels, n, noise=3)) for n in range(30)), options={"live": "1"}
    )
    assert recognizer.recognize(file).remarks == []
    file.write_bytes(file.read_bytes()[:-100])
    reading = recognizer.recognize(file)
    assert reading.text == "D" and "ends early" in reading.remarks[0]
    assert recognizer.recognize(real.write_video(tmp_path / "one.mp4", [(0, pixels)])).text == "D"
