from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handspan.errors import HandspanError
from handspan_apps import import_report
from handspan_apps.cli.data import dataset_row
from handspan_apps.cli.shared import AsJson, Jobs, Ray, TrackerName, emit, progress, warn

if TYPE_CHECKING:
    from handspan.datasets.importing import ImportReport

Language = StrEnum("Language", ["arabic", "english"])
_FORMATS = "folders, table, metadata, taught, google, wlasl, karsl or lsa64; recognised by default."


def import_(
    name: Annotated[str, typer.Option(help="The dataset to make or add to.")],
    sources: Annotated[
        list[Path] | None, typer.Argument(metavar="SOURCE...", help="Folders, zip archives and tables.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what was understood, and store nothing.")] = False,
    format: Annotated[str | None, typer.Option(help=_FORMATS)] = None,
    layout: Annotated[str | None, typer.Option(help='What the paths say, such as "{signer}/{sign}.*".')] = None,
    signer: Annotated[str | None, typer.Option(help="Who signs in all of it, in place of what the files say.")] = None,
    label: Annotated[str | None, typer.Option(help="The sign in all of it, in place of what the files say.")] = None,
    language: Annotated[Language, typer.Option(case_sensitive=False, help="KArSL's labels.")] = Language.arabic,
    aspect: Annotated[
        float | None, typer.Option(min=0.1, max=10, help="Width over height, for tables of fractions.")
    ] = None,
    keep_case: Annotated[bool, typer.Option("--keep-case", help="Keep signs such as a and A apart.")] = False,
    most_per_signer: Annotated[int | None, typer.Option(min=1, help="Keep this many of each signer's sign.")] = None,
    update: Annotated[bool, typer.Option("--update", help="Apply changed signs and signers to what is there.")] = False,
    restore: Annotated[bool, typer.Option("--restore", help="Add deleted samples again.")] = False,
    abandon: Annotated[
        bool, typer.Option("--abandon", help="With no source: accept what unfinished imports have stored.")
    ] = False,
    tracker: Annotated[TrackerName, typer.Option(case_sensitive=False)] = TrackerName.openvino,
    jobs: Jobs = None,
    ray: Ray = None,
    as_json: AsJson = False,
) -> None:
    """Build a dataset. Repeat the command to resume it."""
    from handspan.datasets import DatasetWriter, open_dataset
    from handspan.datasets.importing import Refusal, import_sources

    if bool(sources) == abandon or (abandon and dry_run):
        raise HandspanError("Name the folders, zip archives or tables to import, or give --abandon by itself.")
    if not sources:
        with DatasetWriter(name, open_dataset(name).kind) as writer:
            writer.abandon_imports()
        emit(dataset_row(name)) if as_json else _print_dataset(name)
        return
    try:
        with progress("samples") as on_progress:
            report = import_sources(
                sources,
                name,
                dry_run=dry_run,
                format=format,
                layout=layout,
                signer=signer,
                label=label,
                language=language.value,
                aspect=aspect,
                keep_case=keep_case,
                most_per_signer=most_per_signer,
                update=update,
                restore=restore,
                tracker=tracker.value,
                jobs=jobs,
                ray_address=ray,
                on_understood=lambda report: None if as_json else _print_understood(report),
                on_progress=on_progress,
            )
    except Refusal as refusal:
        for source, reason in refusal.skipped:
            if not str(refusal).endswith(f"{source}: {reason}"):
                warn(f"Skipped {source}: {reason}")
        raise
    _emit_report(report, dry_run) if as_json else _print_outcome(report, dry_run)


def _emit_report(report: "ImportReport", dry_run: bool) -> None:
    from handspan.datasets import open_dataset

    record = asdict(report) | {"skipped": [{"file": source, "reason": reason} for source, reason in report.skipped]}
    record["understood"] = {key: record.pop(key) for key in ("formats", "layouts", "signs", "signers")}
    if not dry_run:
        dataset = open_dataset(report.name)
        record |= dataset_row(report.name) | {"labels": {sign: dataset.label_counts[sign] for sign in dataset.labels}}
    emit(record | {"dry_run": dry_run})


def _print_understood(report: "ImportReport") -> None:
    print(import_report.reading(report))
    for title, counts in (("Signs", report.signs), ("Signers", report.signers)):
        listed = ", ".join(f"{name} ({count})" for name, count in import_report.in_order(counts))
        print(f"{title}, {len(counts)} in all: {listed}", flush=True)


def _print_outcome(report: "ImportReport", dry_run: bool) -> None:
    for source, reason in report.skipped:
        warn(f"Skipped {source}: {reason}")
    for line in report.notes:
        print(line)
    for row in report.changes:
        if row["applied"]:
            print(f"{'Would correct' if dry_run else 'Corrected'} {import_report.change(row)}.")
        else:
            print(f"Conflict with what is stored: add --update to change {import_report.change(row)}.")
    if report.deleted:
        print(f"Left out {report.deleted} that had been deleted; --restore adds them again.")
    if dry_run:
        print(f"Would add {report.added}, skip {len(report.skipped)}, already there {report.already_there}.")
        print("This was a dry run: nothing was stored, and no picture or video was searched for hands.")
    else:
        print(f"Added {report.added}, skipped {len(report.skipped)}, already there {report.already_there}.")
        _print_dataset(report.name)


def _print_dataset(name: str) -> None:
    row = dataset_row(name)
    print(f"{row['name']}: {row['kind']}s {row['samples']}, signs {row['classes']}, signers {row['signers']}.")
    if row["state"] != "complete":
        print("An earlier import into it is unfinished; repeat that one, or accept it as it is with --abandon.")
