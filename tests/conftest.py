import os
import shutil

import pytest
import torch
from hypothesis import HealthCheck, settings

import handspan_apps  # noqa: F401 (switches usage reporting off)
from handspan import Recognizer
from tests.support import made, recordings, serving

torch.set_num_threads(1)
settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def _require(is_there, reason):
    if not is_there:
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HANDSPAN_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def real():
    """The real recordings, which cannot be part of the project."""
    _require(recordings.DATA.is_dir(), f"needs the recordings in {recordings.DATA}; see docs/architecture.md")
    return recordings


@pytest.fixture(scope="session")
def chromium():
    _require(serving.chromium_path(), "needs Chromium on PATH, or its path in HANDSPAN_CHROMIUM")


@pytest.fixture(scope="session")
def letters():
    return Recognizer()


@pytest.fixture(scope="session")
def words():
    return Recognizer("asl-words")


@pytest.fixture(scope="session")
def made_clips(tmp_path_factory):
    """Made from the bundled hands, for tests of clips that need no pixels."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HANDSPAN_HOME", str(tmp_path_factory.mktemp("made")))
        return made.moving_dataset()


@pytest.fixture(scope="session")
def karsl_copy(real, tmp_path_factory):
    """KArSL in its own layout, cut down to three signs with three clips from each of two signers."""
    folder = tmp_path_factory.mktemp("karsl")
    shutil.copy(real.KARSL / "KARSL-502_Labels.xlsx", folder)
    for sign in ("0071", "0072", "0075"):
        for signer in ("01", "02"):
            for part, count in (("train", 2), ("test", 1)):
                (folder / signer / part / sign).mkdir(parents=True)
                for clip in sorted((real.KARSL / signer / part / sign).iterdir())[:count]:
                    shutil.copy(clip, folder / signer / part / sign)
    return folder


@pytest.fixture(scope="session")
def clips(karsl_copy, tmp_path_factory):
    from handspan.datasets import Dataset
    from handspan.datasets.importing import import_sources

    own_home = tmp_path_factory.mktemp("clips")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HANDSPAN_HOME", str(own_home))
        import_sources([karsl_copy], "karsl")
    return Dataset(own_home / "datasets" / "karsl")
