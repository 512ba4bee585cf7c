from pathlib import Path
from typing import Annotated

import typer

from handspan.errors import HandspanError
from handspan_apps.cli.data import dataset_row
from handspan_apps.cli.shared import AsJson, Jobs, Ray, emit, note, progress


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
            dataset_row(dataset.name)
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
