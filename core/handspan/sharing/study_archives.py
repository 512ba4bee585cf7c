"""A study as a zip file: its results, every run's settings and its dataset, so that others can train it again.

It holds no weights and no code. A family that is not ours is only named, and loading never imports it.
"""

import shutil
import zipfile
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from handspan import workspace
from handspan.datasets import Dataset, dataset_names, open_dataset
from handspan.datasets.importing.files import check_archive_size, is_clutter
from handspan.errors import HandspanError
from handspan.models.config import CONFIG, RunConfig, slug
from handspan.models.privacy import shareable_records
from handspan.scratch import new_file, scratch_folder
from handspan.sharing import archives
from handspan.storage import move_over
from handspan.studies import reports
from handspan.studies.comparisons import comparisons_of
from handspan.studies.records import MAX_RESULTS_BYTES, RESULTS, Study, keep_results, parse_results, results_json
from handspan.training.runs import Run

_RESULTS, _DATASET = archives.STUDY_RESULTS, "dataset.zip"
_README = """# A Handspan study

```sh
handspan unpack THIS_FILE.zip
handspan compare {name}    # the results as they were packed
handspan study {name}    # train every run again
```

{data}

## Methods

{methods}
"""


def own_dataset(study: Study) -> Dataset | None:
    """The one that it was trained on, as that is now, unless it is gone or comes with Handspan."""
    config = next(run.config for run in study.runs if run.config)
    try:
        dataset = Dataset(config.open_dataset().folder)
    except HandspanError:
        return None
    return None if dataset.is_bundled else dataset


def pack_study(study: Study, out: Path | BinaryIO, with_data: bool = True) -> str:
    """Returns the name of the dataset that went with it, if any. That names its signers; the results do not."""
    if not comparisons_of(study):
        raise HandspanError(f"{study.name} has no finished run to pack.")
    dataset, shared = own_dataset(study) if with_data else None, _shareable(study)
    data = f"Its dataset is in {_DATASET}." if dataset else "Its dataset is not included; --data NAME names your copy."
    if dataset and dataset.fingerprint not in {run.config.dataset_fingerprint for run in study.runs if run.config}:
        data += " That has been edited since the study was run, so the results will differ."
    with (
        new_file(out) if isinstance(out, Path) else nullcontext(out) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        methods = reports.methods(comparisons_of(shared))
        archive.writestr(
            f"{study.name}/README.md", _README.format(name=_loaded_name(study.name), data=data, methods=methods)
        )
        archive.writestr(f"{study.name}/{_RESULTS}", results_json(shared))
        archive.writestr(f"{study.name}/runs.csv", reports.runs_csv(shared))
        if dataset:
            with archive.open(zipfile.ZipInfo(f"{study.name}/{_DATASET}"), "w", force_zip64=True) as member:
                archives.pack(dataset.folder, member)  # type: ignore[arg-type]
    return dataset.name if dataset else ""


def _loaded_name(name: str) -> str:
    """Not the name that training it again gives."""
    return f"{name.removesuffix('-packed')}-packed"


def _shareable(study: Study) -> Study:
    numbers: dict[tuple[int, str], str] = {}

    def shareable(run: Run, config: RunConfig) -> Run:
        if run.folder:
            config = RunConfig.from_json(shareable_records(run.folder)[CONFIG])
        if not run.test:
            return replace(run, config=config)
        # One number for each person in all its runs, in order of score: the alphabet's would tell who is who.
        fold, scores = config.fold if config.split == "signer" else -1, run.test["per_signer"]
        per_signer = {
            numbers.setdefault((fold, name), f"person {len(numbers) + 1}"): scores[name]
            for name in sorted(scores, key=lambda name: -scores[name]["accuracy"])
        }
        return replace(run, config=config, result=run.result | {"test": run.test | {"per_signer": per_signer}})

    runs = [shareable(run, run.config) for run in study.runs if run.config]
    return replace(study, dataset=runs[0].config.dataset if runs[0].config else "", runs=runs)


def _member(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo | None:
    members = (m for m in archive.infolist() if not any(map(is_clutter, m.filename.split("/"))))
    return next((member for member in members if member.filename.rpartition("/")[2] == name), None)


def unpack_study(file: Path, name: str | None = None) -> Path:
    """Its results become a study to look at, and its dataset one in the workspace, unless that is there already."""
    with zipfile.ZipFile(file) as archive, scratch_folder(workspace.home()) as scratch:
        check_archive_size(file, archive.infolist())
        if not (results := _member(archive, _RESULTS)):
            raise ValueError
        with archive.open(results) as content:
            study = parse_results(content.read(MAX_RESULTS_BYTES), file.name)
        if not (comparisons := comparisons_of(study)):
            raise ValueError
        reports.methods(comparisons)  # raises now if any page would
        own_name = _loaded_name(Path(results.filename).parent.name or file.stem)
        target = workspace.studies_folder() / workspace.checked_name(name or own_name)
        if target.exists():
            raise HandspanError(f"{target.name} is already in the workspace; load it under another name.")
        data = slug(study.dataset) if not workspace.is_safe_name(study.dataset) else study.dataset  # never a path
        if member := _member(archive, _DATASET):
            with archive.open(member) as source, (scratch / _DATASET).open("wb") as copy:
                shutil.copyfileobj(source, copy)
            data = _load_dataset(scratch / _DATASET, data, comparisons[0].counted[0])
        runs = [replace(r, config=r.config.model_copy(update={"dataset": data})) for r in study.runs if r.config]
        keep_results(replace(study, dataset=data, runs=runs), scratch / "study" / RESULTS)
        target.parent.mkdir(exist_ok=True)
        move_over(scratch / "study", target)
    return target


def _load_dataset(file: Path, name: str, run: Run) -> str:
    """Returns its name here. Another dataset that has its name is left alone."""
    assert run.config
    fingerprint, names, number = run.config.dataset_fingerprint, dataset_names(), 1
    free = name
    while free in names:
        if open_dataset(free).fingerprint == fingerprint:
            return free
        free = f"{name}-{(number := number + 1)}"
    return archives.unpack_folder(file, free).name
