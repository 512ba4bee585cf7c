import shutil
import tempfile
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from handspan import workspace
from handspan.datasets.importing import jobs
from handspan.datasets.importing.entries import MEDIA
from handspan.datasets.writer import writable_folder
from handspan.errors import HandspanError
from handspan.sharing.archives import unpack
from handspan_apps.dashboard.widgets import errors_shown, literal


def show() -> None:
    if job := jobs.latest_job():
        st.fragment(_progress, run_every=1 if job.is_running else None)(job.is_running)
    with st.form("import", clear_on_submit=False):
        left, right = st.columns(2)
        name = left.text_input("Dataset to make or add to")
        signer = right.text_input("Signer, if the files do not say")
        uploads = st.file_uploader("Zip archives, landmark tables, pictures or clips", accept_multiple_files=True)
        label = st.text_input("The sign in uploaded pictures or clips that are not in an archive")
        folder = st.text_input("Or a folder on the server")
        keeps_frames = st.checkbox("Keep small frames of each clip, which C3D needs once the upload is gone")
        st.caption("Folders may be SIGN/ or SIGNER/SIGN/, have a metadata.csv, or be a copy of KArSL, WLASL or LSA64.")
        is_submitted = st.form_submit_button("Import", type="primary")
    if is_submitted:
        with errors_shown():
            _start(name, signer, uploads or [], label, folder.strip().strip('"'), keeps_frames)
    with st.form("unpack"), errors_shown():
        archive = st.file_uploader("Load a dataset or run that was downloaded from Handspan", "zip")
        new_name = st.text_input("Under another name, if you wish")
        if st.form_submit_button("Load") and archive:
            with tempfile.TemporaryDirectory() as scratch:
                st.success(literal(f"Loaded {unpack(_saved(archive, Path(scratch)), new_name or None).name}."))


def _start(name: str, signer: str, uploads: list[UploadedFile], label: str, folder: str, keeps_frames: bool) -> None:
    if not name.strip():
        raise HandspanError("Give the dataset a name.")
    if not uploads and not folder:
        raise HandspanError("Choose files to upload, or name a folder.")
    writable_folder(name)
    loose = [upload for upload in uploads if Path(upload.name).suffix.lower() in MEDIA]
    has_index = any(Path(upload.name).stem.lower() == "metadata" for upload in uploads)
    if loose and not has_index and not label.strip():
        raise HandspanError("Say which sign the pictures or clips show.")
    job = jobs.new_job()
    saved = [_saved(upload, job / jobs.UPLOADS) for upload in uploads]
    archives = [file for file in saved if file.suffix.lower() == ".zip"]
    sources = [
        *([Path(folder)] if folder else []),
        *(archives if len(archives) == len(saved) else [job / jobs.UPLOADS]),
    ]
    jobs.start_job(
        job,
        sources,
        name,
        signer=signer.strip() or None,
        label=label.strip() if loose else None,
        keeps_frames=keeps_frames,
    )
    st.rerun()


def _saved(upload: UploadedFile, folder: Path) -> Path:
    name = (
        upload.name
        if workspace.is_safe_name(upload.name)
        else f"upload{Path(upload.name).suffix[:9]}".replace("\\", "")
    )
    folder.mkdir(parents=True, exist_ok=True)
    while (folder / name).exists():
        name = f"_{name}"
    upload.seek(0)
    with (folder / name).open("wb") as file:
        shutil.copyfileobj(upload, file)
    return folder / name


def _progress(was_running: bool) -> None:
    job = jobs.latest_job()
    if not job or job.is_running != was_running:
        st.rerun()
    if job.is_running:
        st.progress(job.done / max(1, job.total), literal(f"Importing into {job.name}: {job.done:,} of {job.total:,}"))
    elif job.error:
        st.error(literal(job.error))
    else:
        st.success(literal(f"Added {job.added:,} samples to {job.name}, and skipped {len(job.skipped):,}."))
        if job.skipped:
            st.dataframe([{"Skipped": source, "Because": reason} for source, reason in job.skipped], hide_index=True)
