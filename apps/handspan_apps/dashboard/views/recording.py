import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import streamlit as st

from handspan.datasets import Kind, dataset_names, open_dataset
from handspan.datasets.recording import TakePlan, record_file
from handspan.errors import HandspanError
from handspan_apps.dashboard.webcam import Recorder, ice_servers, webcam
from handspan_apps.dashboard.widgets import errors_shown, literal

_KINDS: dict[Kind, str] = {"still": "Handshapes, with one hand or two", "clip": "Moving signs"}
_CONNECT_SECONDS = 10


def show() -> None:
    left, right = st.columns([2, 3], gap="large")
    with left:
        name = st.text_input("Dataset to make or add to", "my-signs").strip()
        dataset = open_dataset(name) if name in dataset_names() else None
        kind = dataset.kind if dataset else st.radio("It holds", list(_KINDS), format_func=_KINDS.__getitem__)
        label, signer = st.text_input("Sign"), st.text_input("Signer", "me")
        countdown, seconds = st.slider("Countdown (s)", 0, 10, 3), st.slider("Length of a take (s)", 1, 10, 3)
        keeps_frames = kind == "clip" and st.checkbox("Also keep small frames, for C3D. They show your face.")
        st.caption("Only landmarks are saved. Record two or more takes of each sign, and move a little during each.")
        if dataset and len(dataset):
            st.caption(
                literal("So far: " + ", ".join(f"{sign} {dataset.label_counts[sign]}" for sign in dataset.labels[:40]))
            )

    def plan() -> TakePlan:
        if not label.strip():
            raise HandspanError("Name the sign first.")
        return TakePlan(name, kind, label, signer, countdown, seconds, keeps_frames)

    with right:
        if st.toggle("Capture without WebRTC"):
            _capture_files(kind, plan)
        else:
            _capture_live(kind, plan)


def _capture_live(kind: Kind, plan: Callable[[], TakePlan]) -> None:
    recorder: Recorder = st.session_state.setdefault("recorder", Recorder())
    recorder.kind = kind
    is_wanted = webcam(recorder)
    recorder.wanted_since = (recorder.wanted_since or time.monotonic()) if is_wanted else None
    with errors_shown():
        if st.button("Record a take", type="primary", disabled=not is_wanted):
            recorder.begin(plan())
    st.fragment(_status, run_every=0.5 if is_wanted else None)(recorder, recorder.takes_saved)


def _status(recorder: Recorder, takes_saved: int) -> None:
    if recorder.takes_saved != takes_saved:
        st.rerun()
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
        st.progress(
            min(1.0, max(0.0, take.elapsed / take.plan.seconds)), "Recording" if take.elapsed >= 0 else "Get ready"
        )
    else:
        st.caption("The camera is live.")
    if recorder.outcome and not recorder.take:
        (st.error if recorder.has_failed else st.success)(literal(recorder.outcome))


def _capture_files(kind: Kind, plan: Callable[[], TakePlan]) -> None:
    photo = st.camera_input("Take a photo") if kind == "still" else None
    video = st.file_uploader("A short video of the sign; a phone offers to record one")
    if (file := video or photo) and st.button("Save it as a take", type="primary"):
        with errors_shown(), tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "take").write_bytes(file.getvalue())
            chosen = plan()
            st.success(literal(f"Saved {record_file(Path(scratch, 'take'), chosen)} of {chosen.label}."))
