"""Choosing files beside a preview of how they are read. Once an import starts, the page shows nothing else."""

import re
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.uploaded_file_manager import UploadedFile

from handspan import workspace
from handspan.datasets.importing import ImportReport, Refusal, import_sources, jobs
from handspan.datasets.importing.formats import FORMATS
from handspan.datasets.writer import writable_folder
from handspan.errors import HandspanError
from handspan.scratch import scratch_folder
from handspan.sharing.archives import unpack
from handspan_apps import import_report
from handspan_apps.dashboard.widgets import errors_shown, isolated, literal

_LAYOUT, _UPDATE, _RESTORE, _REFUSED = "import-layout", "import-update", "import-restore", "import-refused"
_UPLOADED = f"{jobs.UPLOADS}/"
_MOST_NAMES = 60  # more are shown as a table that scrolls


def show() -> None:
    if job := jobs.current_job():
        st.fragment(_follow, run_every=1 if job.is_running else None)(job.is_running)
        return
    choices, preview = st.columns(2, gap="medium")
    with choices:
        name = st.text_input("Dataset to make or add to").strip()
        uploads = st.file_uploader("Zip archives, landmark tables, pictures or clips", accept_multiple_files=True)
        folder = st.text_input("Or a folder on the server").strip().strip('"')
        options = _options()
    with st.expander("Load a dataset or run that was downloaded from Handspan"):
        _load_archive()
    with preview:
        options["layout"] = st.text_input(
            "Layout of the folders", key=_LAYOUT, placeholder="As recognised, or a pattern such as {signer}/{sign}.*"
        ).strip()
        decisions = st.container()  # what to settle comes before the button, and long lists after it
        if st.button("Import", type="primary", key="import-start", width="stretch"):
            with errors_shown():
                _start(name, uploads, folder, options)
        if uploads or folder:
            del options["keeps_frames"]
            with errors_shown():
                _preview(name, uploads, folder, options, decisions)
        else:
            st.info(
                "Choose files, and their signs and signers appear here before anything is stored. Folders may be "
                "SIGN/ or SIGNER/SIGN/, have a metadata.csv, or be a copy of KArSL, WLASL, LSA64 or Google's sets."
            )


def _options() -> dict[str, Any]:
    left, right = st.columns(2)
    options: dict[str, Any] = {
        "default_label": left.text_input("Sign in loose pictures or clips").strip(),
        "default_signer": right.text_input("Signer, if the files do not say").strip(),
        "keeps_frames": st.checkbox("Keep small frames of each clip, which C3D needs once the upload is gone"),
    }
    with st.expander("More options"):
        left, right = st.columns(2)
        return options | {
            "format": left.selectbox("Format", sorted(FORMATS), index=None, placeholder="As recognised"),
            "language": right.selectbox("KArSL's labels", ["arabic", "english"], format_func=str.title),
            "aspect": st.number_input("Width over height, for tables of fractions", 0.1, 10.0, None, format="%.3f"),
            "keep_case": st.checkbox("Keep signs such as a and A apart"),
        }


def _sources(uploads: list[UploadedFile], folder: str, target: Path) -> list[Path]:
    for upload in uploads:
        _saved(upload, target)
    return [*([Path(folder)] if folder else []), *([target] if uploads else [])]


def _saved(upload: UploadedFile, folder: Path) -> Path:
    """Under its own name as far as that is safe, since the name may say which sign it is."""
    name = Path(re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", upload.name).strip(". "))
    name = name if workspace.is_safe_name(name.name) else Path(f"upload{name.suffix[:9]}")
    folder.mkdir(parents=True, exist_ok=True)
    path, copy = folder / name, 1
    while path.exists():
        path = folder / f"{name.stem} ({(copy := copy + 1)}){name.suffix}"
    upload.seek(0)
    with path.open("wb") as file:
        shutil.copyfileobj(upload, file)
    return path


def _start(name: str, uploads: list[UploadedFile], folder: str, options: dict[str, Any]) -> None:
    if not name:
        raise HandspanError("Give the dataset a name.")
    if not uploads and not folder:
        raise HandspanError("Choose files to upload, or name a folder.")
    writable_folder(name)
    if uploads and st.session_state.get(_REFUSED) == _choice(name, uploads, folder, options):
        return  # the preview says why, and nothing has to be uploaded again
    asked = {"update": st.session_state.get(_UPDATE, False), "restore": st.session_state.get(_RESTORE, False)}
    jobs.start_job(partial(_sources, uploads, folder), name, **options, **asked)
    st.rerun()


def _choice(name: str, uploads: list[UploadedFile], folder: str, options: dict[str, Any]) -> object:
    return name, [upload.file_id for upload in uploads], folder, options | {"keeps_frames": None}


def _preview(
    name: str, uploads: list[UploadedFile], folder: str, options: dict[str, Any], decisions: DeltaGenerator
) -> None:
    bar, shown = st.empty(), 0

    def progress(done: int, total: int) -> None:
        nonlocal shown
        if total > 500 and done * 20 // total > shown:
            bar.progress(5 * (shown := done * 20 // total), "Comparing with the dataset")

    try:
        with st.spinner("Reading"), scratch_folder(workspace.home()) as scratch:
            sources = _sources(uploads, folder, scratch / jobs.UPLOADS)
            report = import_sources(sources, name or "the new dataset", dry_run=True, on_progress=progress, **options)
    except HandspanError as error:
        st.session_state[_REFUSED] = _choice(name, uploads, folder, options)
        if isinstance(error, Refusal) and error.layouts:
            with decisions:
                _offer(error)
        else:
            _refused(str(error), getattr(error, "skipped", ()))
        return
    finally:
        bar.empty()
    st.session_state.pop(_REFUSED, None)
    outcome = f"{report.added:,} to add, {report.already_there:,} already there, {len(report.skipped):,} to skip"
    decisions.markdown(f"**Preview: {outcome}**")
    if pending := [import_report.change(row) for row in report.changes if not row["applied"]]:
        decisions.checkbox(literal(f"Change {_some(pending)}"), key=_UPDATE)
    if report.deleted:
        decisions.checkbox(f"Add again the {report.deleted:,} that had been deleted", key=_RESTORE)
    report.notes += [f"This will correct {import_report.change(row)}." for row in report.changes if row["applied"]]
    _understood(report)


def _some(changes: list[str]) -> str:
    return "; ".join(changes[:8]) + (f"; and {len(changes) - 8:,} more" if len(changes) > 8 else "")


def _offer(refusal: Refusal) -> None:
    one_sign = " If they all show one sign, type it as the sign in loose pictures." * ("--label" in str(refusal))
    st.warning(f"These files can be read in more than one way. Which is right?{one_sign}")
    for layout, examples in refusal.layouts.items():
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.button(literal(f"Use {layout}"), on_click=st.session_state.__setitem__, args=(_LAYOUT, layout))
            st.markdown(literal(examples))


def _refused(message: str, skipped: Sequence[Sequence[str]]) -> None:
    message = message.replace("--format folders", "the format folders, under More options,").replace(_UPLOADED, "")
    st.error(literal(message if len(skipped) < 2 else f"All {len(skipped):,} failed, so nothing is stored."))
    _skipped(skipped if len(skipped) > 1 else ())


def _understood(report: ImportReport) -> None:
    st.caption(literal(import_report.reading(report)))
    for title, counts in (("Signs", report.signs), ("Signers", report.signers)):
        rows = import_report.in_order(counts)
        if len(rows) > _MOST_NAMES:
            columns = {f"{title}, {len(rows):,} in all": [name for name, _ in rows], "Samples": [n for _, n in rows]}
            st.dataframe(columns, hide_index=True, height=210)
        else:
            names = ", ".join(f"{isolated(name)}&nbsp;({count:,})" for name, count in rows)
            st.html(f"<p style='margin: 0'><b>{title}:</b> {names}</p>")
    for note in report.notes:
        st.caption(literal(note.replace("--keep-case", "a switch under More options")))
    _skipped(report.skipped)


def _skipped(skipped: Sequence[Sequence[str]]) -> None:
    rows = [(source.removeprefix(_UPLOADED), reason.replace(f" {_UPLOADED}", " ")) for source, reason in skipped]
    if len(rows) > _MOST_NAMES:
        st.dataframe([{"Skipped": source, "Because": reason} for source, reason in rows], hide_index=True)
    elif rows:
        items = "".join(f"<li>{isolated(source)}: {isolated(reason)}</li>" for source, reason in rows)
        st.html(f"<b>Skipped:</b><ul style='overflow-wrap: anywhere'>{items}</ul>")


def _follow(was_running: bool) -> None:
    job = jobs.current_job()
    if not job or job.is_running != was_running:
        st.rerun()
    if job.is_running:
        st.progress(job.done / max(1, job.total), literal(f"Importing into {job.name}: {job.done:,} of {job.total:,}"))
        return
    report = job.report and ImportReport(**job.report)
    if report:
        _result(report)
    if job.error:
        _refused(job.error, job.skipped)
    with st.container(horizontal=True):
        if report:
            st.button("Browse this dataset", type="primary", on_click=_dismiss, args=(report.name,))
        st.button("Import something else", on_click=_dismiss)
    if report:
        _understood(report)


def _dismiss(browsed: str = "") -> None:
    jobs.current_job(dismiss_if_over=True)
    if browsed:
        st.session_state.update({"task": "Browse", "choice-dataset": browsed})


def _result(report: ImportReport) -> None:
    parts = [f"Added {report.added:,} samples to {report.name}, and skipped {len(report.skipped):,}."]
    parts += [f"Already there: {report.already_there:,}."] * bool(report.already_there)
    parts += [f"Left out {report.deleted:,} that had been deleted."] * bool(report.deleted)
    for is_applied, words in ((True, "Corrected"), (False, "Did not change")):
        if changes := [import_report.change(row) for row in report.changes if row["applied"] == is_applied]:
            parts.append(f"{words} {_some(changes)}.")
    is_clean = not report.skipped and all(row["applied"] for row in report.changes)
    (st.success if is_clean else st.warning)(literal(" ".join(parts)))


def _load_archive() -> None:
    with st.form("unpack", border=False), errors_shown():
        archive = st.file_uploader("The archive", "zip")
        new_name = st.text_input("Under another name, if you wish")
        if st.form_submit_button("Load") and archive:
            with scratch_folder(workspace.home()) as scratch:
                st.success(literal(f"Loaded {unpack(_saved(archive, scratch), new_name or None).name}."))
