from pathlib import Path
from typing import Annotated, Any

import typer

from handspan.errors import HandspanError
from handspan_apps.cli.shared import AsJson, emit, note, print_table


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
    from handspan.networks import PRESETS
    from handspan.studies.records import list_studies
    from handspan.training.runs import list_runs

    def model_row(folder: Path) -> dict[str, Any]:
        config = read_config(folder)
        return {"name": folder.name, "kind": config.kind, "classes": len(config.labels), "preset": config.recipe.name}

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
