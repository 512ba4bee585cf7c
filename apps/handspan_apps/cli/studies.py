from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from handspan.errors import HandspanError
from handspan_apps.cli.shared import AsJson, Device, Epochs, Jobs, Ray, emit, print_table, progress, warn

if TYPE_CHECKING:
    from handspan.studies.records import Study

ScoreName = StrEnum("ScoreName", ["accuracy", "top1", "character_error_rate"])
Score = Annotated[ScoreName | None, typer.Option(case_sensitive=False, help="What to rank and judge by.")]
Export = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Write each table, figure and the methods there, for a paper.")
]
_STUDY_HELP = "letters, letters-controlled, encoder, words, a TOML file, or a study in the workspace to run again."


def study(
    study: Annotated[str, typer.Argument(help=_STUDY_HELP)],
    data: Annotated[str | None, typer.Option(help="The dataset; asl-photos by default.")] = None,
    split: Annotated[str | None, typer.Option(help="As in signer,random. By default signers are left out.")] = None,
    folds: Annotated[int | None, typer.Option(min=1, help="Only the first N folds.")] = None,
    seeds: Annotated[int | None, typer.Option(min=1, help="3 by default.")] = None,
    epochs: Epochs = None,
    score: Score = None,
    keep: Annotated[Path | None, typer.Option(help="Also write the results, without weights, to this file.")] = None,
    export: Export = None,
    jobs: Jobs = None,
    ray: Ray = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Train every variant on every fold and seed, and compare them. Repeat the command to resume it."""
    from handspan.studies import built_in, planning, records, running, study_files

    known = None if study in built_in.BUILT_IN else records.find_study(study)
    definition = planning.definition_of(known) if known else study_files.find_definition(study)
    given: dict[str, Any] = {"data": data, "split": split, "folds": folds, "seeds": seeds, "epochs": epochs}
    plan = definition.plan.model_copy(update={name: value for name, value in given.items() if value})
    folder = planning.create_study(replace(definition, plan=plan))
    with progress("runs") as update:
        result = running.run_study(folder, jobs=jobs, device=device, ray_address=ray, on_progress=update)
    if keep:
        records.keep_results(result, keep)
    _report(result, score, None, export, as_json)
    for run in result.runs:
        if run.message:
            warn(f"{run.name} {run.state}: {run.message}")
    if any(run.state not in ("finished", "diverged") for run in result.runs):
        raise HandspanError("Some runs did not finish; repeat the command to try them again.")


def compare(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Studies, runs, or files from study --keep.")],
    score: Score = None,
    baseline: Annotated[str | None, typer.Option(help="The variant that differences are from; the first.")] = None,
    export: Export = None,
    as_json: AsJson = False,
) -> None:
    """Show a study's results, or compare any studies and runs. Nothing is trained."""
    from handspan.studies.selections import find_comparison

    if not (found := find_comparison(names)).finished:
        raise HandspanError("None of those runs has finished.")
    _report(found, score, baseline, export, as_json)


def _report(study: "Study", score: str | None, baseline: str | None, export: Path | None, as_json: bool) -> None:
    from handspan.studies import reports
    from handspan.studies.comparisons import Comparison
    from handspan.studies.verdicts import judge

    if not study.variants:
        return
    if (baseline := baseline or study.variants[0]) not in study.variants:
        raise HandspanError(f"There is no variant called {baseline!r}; there are: {', '.join(study.variants)}.")
    comparisons = [Comparison(study, split, str(score or "")) for split in study.splits]
    for comparison in comparisons:
        verdicts = judge(comparison)
        if as_json:
            leads = comparison.leads_over(baseline)
            for row in comparison.rows:
                own = [v for v in verdicts if v.claim.variants[:1] in ([row["name"]], [])]
                claims = [{"claim": claim.text, "verdict": verdict, "evidence": text} for claim, verdict, text in own]
                lead = leads.get(row["name"])
                gain = {"gain": lead and lead.mean, "gain_interval": lead[1:] if lead and lead.is_known else None}
                about = {"study": study.name, "score": comparison.score, "baseline": baseline}
                emit(row | about | gain | {"claims": claims, "cautions": comparison.cautions})
            continue
        print(f"{study.title} ({study.name})")
        for table in (reports.leaderboard_table(comparison), reports.differences_table(comparison, baseline)):
            if table.rows:
                print(table.caption)
                print_table([column.title for column in table.columns], table.texts())
                print()
        for claim, verdict, evidence in verdicts:
            print(f"  {verdict}: {claim.text}; {evidence}")
    if export and study.finished:
        from handspan.storage import write_atomically
        from handspan_apps.paper import paper_files

        export.mkdir(parents=True, exist_ok=True)
        for name, content in paper_files([comparison for comparison in comparisons if comparison.runs], baseline):
            write_atomically(export / name, content)
        warn(f"Wrote the tables, figures and methods to {export}.")
