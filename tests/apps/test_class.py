"""A teacher and three students with phones, by keyboard alone."""

import json
import re

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from handspan.datasets import open_dataset
from handspan.datasets.importing import import_sources
from handspan.media import read_picture, read_video
from tests.support import serving
from tests.support.accessibility import reach, violations
from tests.support.serving import open_page, part, settle

SIGNS = {"two": "V", "زاوية": "L"}
STUDENTS = {"Annika": "rahman", "Bożena": "cortic", "Chidi": "lee"}
PHONE = {"viewport": {"width": 390, "height": 720}, "is_mobile": True, "has_touch": True}


class Room:
    """One browser, whose camera plays a file anew each time that a page opens it."""

    def __init__(self, chromium, server, real, camera):
        self.chromium, self.server, self.real, self.camera = chromium, server, real, camera
        self.phones = {}

    def show(self, source, *letters):
        self.hold_up([read_picture(self.real.photos(source, letter)[1]) for letter in letters])

    def hold_up(self, photos):
        """Each sways a little, for two seconds."""
        frames = []
        for photo in photos:
            scale = 360 / len(photo)
            for tick in range(20):
                sway = 6 * np.sin(np.pi * tick / 10)
                move = np.array([[scale, 0, 180 - scale * photo.shape[1] / 2 + sway], [0, scale, 0]])
                frames.append(cv2.warpAffine(photo, move, (360, 360), borderMode=cv2.BORDER_REPLICATE))
        pictures = (cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420).tobytes() for frame in frames)
        self.camera.write_bytes(
            b"YUV4MPEG2 W360 H360 F10:1 Ip A1:1 C420jpeg\n" + b"".join(b"FRAME\n" + p for p in pictures)
        )


def press(page, name, role="button"):
    reach(page.get_by_role(role, name=name, exact=True)).press("Enter")


def join(page, name):
    reach(page.get_by_label("Your name or an alias")).type(name)
    reach(page.get_by_label("I agree to this")).press("Space")
    press(page, "Start")


def keep(page):
    """On a busy machine a take may have too few frames, and the page then advises another."""
    for _ in range(5):
        expect(part(page, "replay")).to_be_visible()
        if "better to record it again" not in part(page, "advice").inner_text():
            break
        press(page, "Again")
    press(page, "Keep")


@pytest.fixture(scope="module")
def room(real, chromium, tmp_path_factory):
    """A class with one example, on a server that is locked as a public one is."""
    folder = tmp_path_factory.mktemp("class")
    with (
        serving.server(folder / "home", SPACE_ID="teacher/class", HANDSPAN_TOKEN="chalk") as server,
        serving.browser(folder / "camera.y4m") as browser,
    ):
        room = Room(browser, server, real, folder / "camera.y4m")
        room.owner = owner = open_page(browser, f"{server.url}/dashboard/class")
        reach(owner.get_by_label("Owner's token", exact=True)).type("chalk\n")
        reach(owner.get_by_role("textbox", name="Name of the class")).type("Year 4")
        reach(owner.get_by_label("Signs, one to a line")).type("\n".join(SIGNS))
        reach(owner.get_by_role("radio", name="Moving signs")).press("ArrowUp")
        reach(owner.get_by_label("Takes of each sign")).press("ArrowDown")
        assert not (found := violations(owner)), found
        press(owner, "Make the link")
        expect(owner.get_by_alt_text("QR code of the link")).to_be_visible()
        room.link = owner.get_by_role("link", name="/collect/").inner_text()

        room.hold_up([next(pixels for time, pixels in read_video(real.VIDEOS / "held-v.mp4") if time > 3)])
        teacher = open_page(
            browser, server.url + owner.get_by_role("link", name="Record the examples").get_attribute("href")
        )
        join(teacher, "Teacher")
        press(teacher, "Record")
        keep(teacher)
        expect(part(teacher, "sign")).to_have_text("زاوية")
        teacher.close()
        yield room
    assert "Traceback" not in server.log, server.log


@pytest.fixture(scope="module")
def recorded(room):
    for name, source in STUDENTS.items():
        scheme = "dark" if name == "Chidi" else "light"
        page = room.phones[name] = open_page(room.chromium, room.link, **PHONE, color_scheme=scheme)
        for sign, letter in SIGNS.items():
            room.show(source, letter)
            page.reload()  # they stop, and come back
            if sign == "two":
                expect(page.get_by_text("No picture or sound is kept")).to_be_visible()
                assert name != "Annika" or violations(page) == []
                join(page, name)
                expect(part(page, "example")).to_be_visible()
            expect(part(page, "sign")).to_have_text(sign)
            press(page, "Record")
            if (name, sign) == ("Annika", "two"):
                expect(part(page, "replay")).to_be_visible()
                assert not (found := violations(page)), found
                expect(page.get_by_role("button", name="Again")).to_be_in_viewport(ratio=1)
                press(page, "Again")
                expect(part(page, "count")).to_have_text(re.compile("[123]"))
            keep(page)
            expect(part(page, "summary")).to_contain_text(f"{[*SIGNS].index(sign) + 1} of 2 takes")
        expect(part(page, "thanks")).to_be_focused()
        assert not any(other in page.content() for other in STUDENTS if other != name)
    return room


def test_a_class_goes_from_a_list_of_signs_to_a_model_and_a_finished_lesson(recorded):
    room, owner = recorded, recorded.owner
    press(owner, "Refresh")
    for name in STUDENTS:
        expect(owner.get_by_role("row", name=f"{name} 2 of 2 2")).to_be_visible()
    # Which frames arrive differs from run to run, so a take may be flagged. The flags have tests of their own.
    press(owner, re.compile("Train on [567] takes and publish"))
    expect(owner.get_by_text(re.compile(r"read \d+% correctly.*people that it was not trained on"))).to_be_visible(
        timeout=4000 * serving.PATIENCE
    )
    settle(owner)
    assert not (found := violations(owner)), found

    room.show("rahman", *SIGNS.values())
    learner = open_page(room.chromium, owner.get_by_role("link", name="lesson=").inner_text(), **PHONE)
    learner.wait_for_selector(".hs-live[data-ready]")
    reach(part(learner, "begin")).press("Enter")
    expect(part(learner, "target")).to_have_text("Done!")
    expect(part(learner, "score")).to_contain_text("of 2 at the first try")
    learner.close()
    assert not [file for file in room.server.home.rglob("*") if file.suffix in (".jpg", ".png", ".mp4", ".webm")]


def test_a_contributor_withdraws_and_nothing_of_theirs_remains(recorded, tmp_path):
    room, page = recorded, recorded.phones["Chidi"]
    folder = room.server.home / "datasets" / "Year 4"
    before = open_dataset(folder)
    theirs = [sample for sample in before.samples if sample.signer == "Chidi"]
    traces = [b"Chidi", theirs[0].take.split(".")[0].encode(), *(before.landmarks(s).points.tobytes() for s in theirs)]

    # Where the disk does not last, they also have their takes as a file, which the owner can import elsewhere.
    with page.expect_download() as download:
        press(page, "Download my takes")
    download.value.save_as(tmp_path / "takes.json")
    import_sources([tmp_path / "takes.json"], "rescued")
    rescued = open_dataset("rescued").samples
    assert {(s.label, s.signer) for s in rescued} == {(sign, "Chidi") for sign in SIGNS}
    assert len({sample.take for sample in rescued}) == 2
    assert {sample.key for sample in rescued} == {sample.key for sample in theirs}

    press(room.owner, "Close the link")
    expect(room.owner.get_by_text("The link is closed.")).to_be_visible()
    page.reload()
    expect(part(page, "thanks")).to_have_text("This link is closed")
    reach(page.get_by_text("Stop, come back or withdraw")).press("Enter")
    press(page, "Withdraw my takes")
    assert not (found := violations(page)), found
    press(page, "Erase them")
    expect(part(page, "thanks")).to_have_text("You have withdrawn")
    expect(page.get_by_role("button", name="Download my takes")).to_be_hidden()

    contents = [file.read_bytes() for file in room.server.home.rglob("*") if file.is_file()]
    assert [trace for trace in traces if any(trace in content for content in contents)] == []
    assert "Chidi" not in json.dumps(page.context.storage_state())
    assert open_dataset(folder).samples == [sample for sample in before.samples if sample not in theirs]
    press(room.owner, "Refresh")
    expect(room.owner.get_by_text("People: 3.")).to_be_visible()
    expect(room.owner.get_by_text("Chidi")).to_have_count(0)
