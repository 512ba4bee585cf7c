import pytest

from tests.support import serving


@pytest.fixture(scope="session")
def david_camera(real, chromium, tmp_path_factory):
    return real.as_camera(tmp_path_factory.mktemp("camera") / "david.mjpeg", real.webcam_frames("david.mp4"))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving.server(tmp_path_factory.mktemp("server")) as running:
        yield running
    assert "Traceback" not in running.log, running.log
