import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from handspan.datasets import Dataset, Kind, dataset_names, open_dataset
from handspan.datasets.recording import TakePlan, record_file
from handspan.errors import HandspanError
from handspan_apps.dashboard.webcam import Recorder, ice_servers, webcam
from handspan_apps.dashboard.widgets import isolated, literal

KINDS: dict[Kind, str] = {"still": "Handshapes, with one hand or two", "clip": "Moving signs"}
_CONNECT_SECONDS = 10
_LISTED = 40


def _kept(name: str) -> dict[str, Any]:
    """Options for a widget that keeps its value during a visit elsewhere."""
    return {"key": f"record-{name}", "persist_state": "session"}


def show() -> None:
    left, right = st.columns([2, 3], gap="medium")
    with left:
        name = st.text_input("Dataset to make or add to", "my-signs", **_kept("dataset")).strip()
        dataset = open_dataset(name) if name in dataset_names() else None
        if dataset is not None:
            kind = dataset.kind
        else:
            kind = st.radio("It holds", list(KINDS), format_func=KINDS.__getitem__, **_kept("kind"))
        with st.container(horizontal=True):
            label, signer = st.text_input("Sign", **_kept("sign")), st.text_input("Signer", "me", **_kept("signer"))
        with st.container(horizontal=True, gap="medium"):
            countdown = st.slider("Countdown (s)", 0, 10, 3, **_kept("countdown"))
            seconds = st.slider("Length of a take (s)", 1, 10, 3, **_kept("seconds"))
        keeps_frames = kind == "clip" and st.checkbox("Also keep small frames, for C3D", **_kept("frames"))
        saved = "Landmarks are saved, and frames that show your face." if keeps_frames else "Only landmarks are saved."
        st.caption(f"{saved} Record two or more takes of each sign, and move a little during each.")
        if dataset:
            st.html(_so_far(dataset))

    def plan() -> TakePlan:
        if not label.strip():
            raise HandspanError("Name the sign first.")
        return TakePlan(name, kind, label, signer, countdown, seconds, keeps_frames)

    recorder: Recorder = st.session_state.setdefault("recorder", Recorder())
    recorder.kind = kind
    with right:
        if st.toggle("Capture without WebRTC", **_kept("files")):
            _capture_files(recorder, label, plan)
        else:
            _capture_live(recorder, plan)


def _so_far(dataset: Dataset) -> str:
    # Each name is isolated, or right-to-left ones would swap places with their counts.
    counts = [f"{isolated(sign)}&nbsp;{dataset.label_counts[sign]}" for sign in dataset.labels[:_LISTED]]
    more = f", and {len(dataset.labels) - _LISTED} more" if len(dataset.labels) > _LISTED else ""
    return f'<p style="font-size: 14px">So far: {", ".join(counts)}{more}</p>'


def _capture_live(recorder: Recorder, plan: Callable[[], TakePlan]) -> None:
    # Above the picture, so that they are on the screen with it.
    above = st.container(horizontal=True, vertical_alignment="center")
    is_wanted = webcam(recorder)
    recorder.wanted_since = (recorder.wanted_since or time.monotonic()) if is_wanted else None
    if not is_wanted:
        recorder.abandon_take()
    with above:
        if st.button("Record a take", type="primary", disabled=not is_wanted):
            recorder.begin(plan)
        with st.container():
            st.fragment(_status, run_every=0.5 if is_wanted else None)(recorder, recorder.takes_saved)


def _status(recorder: Recorder, takes_saved: int) -> None:
    if recorder.takes_saved != takes_saved:
        st.rerun()
    if not recorder.is_live:
        recorder.abandon_take()
    if recorder.wanted_since is None:
        st.caption("Press Start to turn the camera on. If it stays dark, capture without WebRTC.")
    elif not recorder.is_live:
        if time.monotonic() - recorder.wanted_since < _CONNECT_SECONDS:
            st.caption("Connecting…")
        else:
            cause = (
                "the relay in HANDSPAN_ICE_SERVERS does not answer"
                if ice_servers()
                else "this server has no TURN relay"
            )
            st.warning(
                "No video is arriving. WebRTC needs a direct UDP route to the server, which a proxy, "
                f"container or firewall blocks, and {cause}. Switch on “Capture without WebRTC” above."
            )
    elif take := recorder.take:
        share = min(1.0, max(0.0, take.elapsed / take.plan.seconds))
        st.progress(share, "Recording" if take.elapsed >= 0 else "Get ready")
    elif not recorder.outcome:
        st.caption("The camera is live.")
    _outcome(recorder)


def _outcome(recorder: Recorder) -> None:
    if recorder.outcome:
        (st.error if recorder.has_failed else st.success)(literal(recorder.outcome))


def _capture_files(recorder: Recorder, label: str, plan: Callable[[], TakePlan]) -> None:
    def save(file: UploadedFile, takes_saved: int) -> None:
        if recorder.takes_saved == takes_saved:  # otherwise the click is a repeat
            with tempfile.TemporaryDirectory() as scratch:
                Path(scratch, "take").write_bytes(file.getvalue())
                recorder.save(plan, partial(record_file, Path(scratch, "take")))

    recorder.abandon_take()
    above = st.container()
    # New keys empty both after a take, so that neither can be saved again under the next sign.
    turn = recorder.takes_saved
    files = {"video": st.file_uploader("A short video of the sign; a phone offers to record one", key=f"video-{turn}")}
    if recorder.kind == "still":
        files["photo"] = st.camera_input("Or take a photo", key=f"photo-{turn}")
    with above:
        _outcome(recorder)
        for name, file in files.items():
            if file:
                text = f"Save the {name} as {literal(label) if label.strip() else 'a take'}"
                st.button(text, f"once-{name}", on_click=save, args=(file, turn), type="primary")
