from pathlib import Path
from typing import Annotated, Any

import typer

from handspan.errors import HandspanError
from handspan_apps.cli.shared import AsJson, Jobs, Ray, emit, note, print_table, progress


def import_(
    sources: Annotated[list[Path], typer.Argument(metavar="SOURCE...", help="Folders, zip archives and tables.")],
    name: Annotated[str, typer.Option(help="The dataset to make or add to.")],
    signer: Annotated[str | None, typer.Option(help="Who signs in all of it, in place of what the files say.")] = None,
    label: Annotated[str | None, typer.Option(help="The sign in all of it, in place of what the files say.")] = None,
    language: Annotated[str, typer.Option(metavar="arabic|english", help="Which of KArSL's labels.")] = "arabic",
    aspect: Annotated[float, typer.Option(min=0.1, max=10, help="Width over height, for tables of fractions.")] = 1,
    most_per_signer: Annotated[int | None, typer.Option(min=1, help="Keep this many of each signer's sign.")] = None,
    tracker: Annotated[str, typer.Option(help="openvino or mediapipe.")] = "openvino",
    jobs: Jobs = None,
    ray: Ray = None,
    as_json: AsJson = False,
) -> None:
    """Build a dataset. Repeat the command to resume it."""
    from handspan.datasets import open_dataset
    from handspan.datasets.importing import import_sources

    if language.lower() not in ("arabic", "english"):
        raise HandspanError("--language must be arabic or english.")
    with progress("samples") as update:
        report = import_sources(
            sources,
            name,
            tracker=tracker,
            signer=signer,
            label=label,
            language=language.lower(),
            aspect=aspect,
            most_per_signer=most_per_signer,
            jobs=jobs,
            ray_address=ray,
            on_progress=update,
        )
    dataset = open_dataset(report.name)
    if as_json:
        skipped = [{"file": source, "reason": reason} for source, reason in report.skipped]
        counts = {"added": report.added, "already_there": report.already_there, "skipped": skipped}
        emit(
            _dataset_row(dataset.name)
            | {"labels": {label: dataset.label_counts[label] for label in dataset.labels}}
            | counts
        )
        return
    for source, reason in report.skipped:
        note(f"Skipped {source}: {reason}")
    print(f"Added {report.added}, skipped {len(report.skipped)}, already there {report.already_there}.")
    print(
        f"{dataset.name}: {dataset.kind}s {len(dataset)}, signs {len(dataset.labels)}, signers {len(dataset.signers)}."
    )


def _dataset_row(name: str) -> dict[str, Any]:
    from handspan.datasets import open_dataset

    dataset = open_dataset(name)
    sizes = {"samples": len(dataset), "classes": len(dataset.labels), "signers": len(dataset.signers)}
    state = "complete" if dataset.is_complete else "import unfinished"
    return {"name": name, "kind": dataset.kind, **sizes, "tracker": "+".join(dataset.trackers), "state": state}


def list_(as_json: AsJson = False) -> None:
    """Show the datasets, models, studies, runs and presets."""
    from handspan.datasets import dataset_names
    from handspan.models.catalog import published_models
    from handspan.models.config import read_config
    from handspan.networks import PRESETS
    from handspan.studies.records import list_studies
    from handspan.training.runs import list_runs

    def model_row(folder: Path) -> dict[str, Any]:
        config = read_config(folder)
        return {"name": folder.name, "kind": config.kind, "classes": len(config.labels), "preset": config.recipe.name}

    studies, problems = list_studies()
    sections: dict[str, list[dict[str, Any]]] = {"dataset": [], "model": []}
    for section, describe, items in (
        ("dataset", _dataset_row, dataset_names()),
        ("model", model_row, published_models()),
    ):
        for item in items:
            try:
                sections[section].append(describe(item))  # type: ignore[arg-type]
            except HandspanError as error:
                problems.append(str(error))
    sections["study"] = [{"name": study.name, "runs": len(study.runs), "state": study.state} for study in studies]
    in_studies = set() if as_json else {run.name for study in studies if len(study.runs) > 1 for run in study.runs}
    sections["run"] = [
        {
            "name": run.name,
            "state": run.state,
            "split": run.config and run.config.split,
            "accuracy": (run.test or {}).get("accuracy"),
        }
        for run in list_runs()
        if run.name not in in_studies
    ]
    sections["preset"] = [{"name": name, "kind": row.kind, "summary": row.summary} for name, row in PRESETS.items()]
    for section, rows in sections.items():
        if as_json:
            for row in rows:
                emit({"type": section, **row})
        elif rows:
            print_table(
                [section.upper(), *list(rows[0])[1:]], [["-" if x is None else x for x in row.values()] for row in rows]
            )
            print()
    for problem in problems:
        note(problem)


def pack(
    name: Annotated[str, typer.Argument(help="A dataset, a run or a model.")],
    out: Annotated[Path, typer.Argument(help="The zip file to write.")],
    as_json: AsJson = False,
) -> None:
    """Save a dataset, run or model as an archive."""
    from handspan.sharing import archives

    if out.exists():
        raise HandspanError(f"{out} exists already; choose another name.")
    archives.pack(archives.find_folder(name), out)
    emit({"file": str(out)}) if as_json else print(f"Wrote {out}.")


def unpack(
    archive: Annotated[Path, typer.Argument(help="A zip file from pack, or from the dashboard.")],
    name: Annotated[str | None, typer.Option(help="In place of the name that it had.")] = None,
    as_json: AsJson = False,
) -> None:
    """Load an archive into the workspace."""
    from handspan.sharing import archives

    folder = archives.unpack(archive, name)
    kind = folder.parent.name.removesuffix("s")
    emit({"type": kind, "name": folder.name}) if as_json else print(f"Loaded the {kind} {folder.name}.")
