import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from handspan.errors import HandspanError
from handspan_apps.cli.shared import AsJson, emit, print_table, warn

Name = Annotated[str, typer.Argument(metavar="DATASET", help="A dataset in the workspace.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


@contextmanager
def tidy_on_termination() -> Iterator[None]:
    """Being stopped becomes an error like any other, so that what was half made is removed."""

    def stop(*_: object) -> None:
        raise HandspanError("It was stopped before it finished, and nothing was written.")

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def dataset_row(name: str) -> dict[str, Any]:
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
    from handspan.networks import presets
    from handspan.studies.records import list_studies
    from handspan.training.runs import list_runs

    def model_row(folder: Path) -> dict[str, Any]:
        config = read_config(folder)
        return {
            "name": folder.name,
            "kind": config.task.input.kind,
            "classes": len(config.named_labels),
            "preset": config.recipe.name,
        }

    studies, problems = list_studies()
    sections: dict[str, list[dict[str, Any]]] = {"dataset": [], "model": []}
    for section, describe, items in (
        ("dataset", dataset_row, dataset_names()),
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
            "top1": (run.test or {}).get("top1"),
            "tested_on": run.tested_on,
        }
        for run in list_runs()
        if run.name not in in_studies
    ]
    sections["preset"] = [
        {"name": name, "kind": row.recipe.task.input.kind, "summary": row.summary} for name, row in presets().items()
    ]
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
        warn(problem)


def pack(
    name: Annotated[str, typer.Argument(help="A dataset, a run, a model or a study.")],
    out: Annotated[Path, typer.Argument(help="The zip file to write.")],
    without_data: Annotated[bool, typer.Option("--without-data", help="Leave a study's dataset out.")] = False,
    as_json: AsJson = False,
) -> None:
    """Save a dataset, run, model or study as an archive."""
    if out.exists():
        raise HandspanError(f"{out} exists already; choose another name.")
    with tidy_on_termination():
        data = _pack(name, out, not without_data)
    extra = f", with the dataset {data}, which names its signers" if data else ""
    emit({"file": str(out)}) if as_json else print(f"Wrote {out}{extra}.")


def _pack(name: str, out: Path, with_data: bool) -> str:
    """Returns the name of the dataset that went with a study. A model goes before a study of the same name."""
    from handspan.sharing import archives

    try:
        folder = archives.find_folder(name)
    except HandspanError:
        from handspan.sharing.study_archives import pack_study
        from handspan.studies.records import find_study

        if not (study := find_study(name)):
            raise
        return pack_study(study, out, with_data)
    archives.pack(folder, out)
    return ""


def unpack(
    archive: Annotated[Path, typer.Argument(help="A zip file from pack, or from the dashboard.")],
    name: Annotated[str | None, typer.Option(help="In place of the name that it had.")] = None,
    as_json: AsJson = False,
) -> None:
    """Load an archive into the workspace."""
    from handspan.sharing import archives

    with tidy_on_termination():
        folder = archives.unpack(archive, name)
    kind = "study" if folder.parent.name == "studies" else folder.parent.name.removesuffix("s")
    emit({"type": kind, "name": folder.name}) if as_json else print(f"Loaded the {kind} {folder.name}.")


def _confirm(action: str, is_confirmed: bool) -> None:
    if not is_confirmed and not sys.stdin.isatty():
        raise HandspanError(f"This would {action} for good; add --yes if you mean it.")
    if not is_confirmed:
        typer.confirm(f"This will {action} for good. Go on?", abort=True, err=True)


def erase(
    name: Name,
    signer: Annotated[str | None, typer.Option(help="Those by this person.")] = None,
    label: Annotated[str | None, typer.Option(help="Those of this sign.")] = None,
    ids: Annotated[list[int] | None, typer.Option("--id", help="This one, as Browse numbers it; repeatable.")] = None,
    deleted: Annotated[bool, typer.Option("--deleted", help="Those that were deleted in Browse.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Erase samples, or a whole signer, for good. Several options narrow the choice."""
    from dataclasses import asdict

    from handspan import housekeeping
    from handspan.datasets import Dataset

    dataset = Dataset(housekeeping.own_folder(name))
    wanted = {"signer": signer, "label": label}
    choices = [housekeeping.ids_where(dataset, field, text) for field, text in wanted.items() if text is not None]
    if ids:
        if unknown := set(ids) - {sample.id for sample in (*dataset.samples, *dataset.deleted)}:
            raise HandspanError(f"{dataset.name} has no sample {min(unknown)}.")
        choices.append(set(ids))
    if deleted:
        choices.append({sample.id for sample in dataset.deleted})
    if not choices:
        raise HandspanError("Say what to erase, with --signer, --label, --id or --deleted.")
    if chosen := set.intersection(*choices):
        _confirm(f"erase {len(chosen):,} of the samples of {dataset.name}", yes)
    erased = housekeeping.erase(dataset, chosen)
    emit({"name": dataset.name, **asdict(erased)}) if as_json else print(erased)


def rename(name: Name, new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")], as_json: AsJson = False) -> None:
    """Rename a dataset. Its runs still find it."""
    from handspan.housekeeping import rename_dataset

    renamed = rename_dataset(name, new_name)
    emit({"name": renamed}) if as_json else print(f"Renamed {name} to {renamed}.")


def delete(name: Name, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete a dataset for good. Models that were trained on it stay."""
    from handspan.housekeeping import delete_dataset, own_folder

    _confirm(f"delete the dataset {own_folder(name).name}", yes)
    delete_dataset(name)
    emit({"deleted": name}) if as_json else print(f"Deleted {name}.")
