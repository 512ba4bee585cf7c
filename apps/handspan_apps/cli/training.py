from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from handspan.errors import HandspanError
from handspan_apps.cli.shared import MODEL_HELP, AsJson, Device, Epochs, emit, progress, warn
from handspan_apps.start_up import lasting_objects

Split = StrEnum("Split", ["signer", "random", "official", "all"])
_SPLIT_HELP = "By default signers are left out, if there are several."


def train(
    preset: Annotated[str | None, typer.Argument(help="See handspan list; ours for the dataset by default.")] = None,
    data: Annotated[str, typer.Option(help="The dataset.")] = "asl-photos",
    split: Annotated[Split | None, typer.Option(case_sensitive=False, help=_SPLIT_HELP)] = None,
    fold: Annotated[int, typer.Option(help="Which part to test on, from 0.")] = 0,
    seed: int = 0,
    epochs: Epochs = None,
    init: Annotated[str, typer.Option(metavar="MODEL|FILE", help="Start from this model or checkpoint.")] = "",
    freeze: Annotated[bool, typer.Option("--freeze", help="With --init: train only the output layer.")] = False,
    stills: Annotated[str, typer.Option(metavar="DATASET", help="With spelled phrases: still letters too.")] = "",
    name: Annotated[str | None, typer.Option(help="Publish the result under this name.")] = None,
    non_commercial: Annotated[bool, typer.Option("--non-commercial", help="The data is for such use only.")] = False,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Train one run. Repeat the command to resume it."""
    with lasting_objects():
        from handspan import networks
        from handspan.datasets import SPLITS, open_dataset
        from handspan.devices import use_threads
        from handspan.models import publishing
        from handspan.training.pretrained import pretrained_config
        from handspan.training.runs import create_run, plan_run
        from handspan.training.trainer import execute_run

    dataset = open_dataset(data)
    if init and not preset and (parent := pretrained_config(init)):
        related = [row.recipe for row in networks.presets().values() if row.recipe.family == parent.recipe.family]
        related = [x for x in related if x.task.decoder.stroke_starts == parent.task.decoder.stroke_starts] or related
        preset = max(related, key=lambda recipe: bool(recipe.init)).name if related else None  # one for fine-tuning
    recipe = networks.preset(preset or networks.default_preset(dataset))
    recipe = networks.varied(
        recipe, epochs=epochs or recipe.epochs, init=init or recipe.init, freeze=freeze or recipe.freeze
    )
    if stills:
        if recipe.task.objective != "spelling" or dataset.kind != "clip":
            raise HandspanError("--stills is for a spelling preset that trains on spelled phrases; leave it out.")
        recipe = networks.varied(recipe, stills=stills)
    config = plan_run(recipe, dataset, split, fold, seed)
    if non_commercial:
        config = config.model_copy(update={"terms": "non-commercial"})
    if name:
        publishing.free_place(name)
    if config.split == "all" and not split:
        warn("Each sign has only one take, so nothing can be set aside for a test; add more to get a score.")
    use_threads(config.task.input.span)
    with progress("%") as update:
        run = execute_run(create_run(config), device, on_progress=lambda done, _: update(round(100 * done), 100))
    if run.state != "finished":
        raise HandspanError(f"The run {run.state}: {run.message}")
    assert run.folder
    model = publishing.publish(run.folder, name).name if name else run.name
    tested = run.test or dict.fromkeys(("accuracy", "top1", "mse", "loss", "macro_f1", "top5"))
    if as_json:
        about = {
            "run": run.name,
            "model": model,
            "path": str(run.folder),
            "preset": recipe.name,
            "dataset": dataset.name,
        }
        sizes = {key: value for key, value in run.result.items() if key not in ("test", "weights")}
        emit(about | {"split": config.split, "fold": fold, "seed": seed, "epochs": recipe.epochs} | sizes | tested)
        return
    print(f"Trained {recipe.name} on {dataset.name} in {run.result['seconds']:.0f} s.")
    print(f"Split: {SPLITS[config.split]}" + (f", fold {fold}." if run.test else "."))
    if run.test:
        _print_scores(run.test)
    print(f"Use it with: --model {model}")


def evaluate(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
    data: Annotated[str, typer.Option(help="The dataset.")] = "asl-photos",
    taught: Annotated[Path | None, typer.Option(help="Also score the signs in this file from the demo.")] = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Score a model on a dataset, leaving out the samples and people that it was trained on."""
    with lasting_objects():
        from handspan import Recognizer, evaluation
        from handspan.datasets import open_dataset

    classifier, dataset = Recognizer(model, device=device).classifier, open_dataset(data)
    if taught:
        from handspan.datasets.examples import examples_from_json

        classifier.teach(examples_from_json(taught.read_bytes()))
    result = evaluation.evaluate(classifier, dataset)
    if as_json:
        emit({"model": model, "dataset": dataset.name} | result)
        return
    if result["other_signs"]:
        print(f"Not scored: {result['other_signs']} samples of signs that it does not know.")
    if "other_signs_declined" in result:
        print(f"It declines {result['other_signs_declined']:.0%} of them.")
    _print_scores(result)


def _print_scores(scores: dict[str, Any]) -> None:
    from handspan.datasets import TESTED_ON

    print(f"Tested on {TESTED_ON[scores['tested_on']]}.")
    if scores["seen_in_training"] and scores["tested_on"] != "training data":
        print(f"Left out: {scores['seen_in_training']} samples that it was trained on, or near copies of them.")
    if scores["by_known_signers"]:
        print(f"Left out: {scores['by_known_signers']} samples by people that it was trained on.")
    if "character_error_rate" in scores:
        _print_spelling_scores(scores)
        return
    print(
        f"Accuracy {scores['accuracy']:.1%} of {scores['samples']} samples (declined {scores['declined']:.1%}), "
        f"top-1 {scores['top1']:.1%}, top-5 {scores['top5']:.1%}, macro-F1 {scores['macro_f1']:.3f}, "
        f"MSE {scores['mse']:.4f}, loss {scores['loss']:.3f}."
    )
    for title, table, figure in (("signers", "per_signer", "accuracy"), ("signs", "per_class", "recall")):
        weakest = sorted(scores[table].items(), key=lambda item: item[1][figure])[:8]
        print(f"Weakest {title}: " + ", ".join(f"{name or 'unnamed'} {row[figure]:.0%}" for name, row in weakest))


def _print_spelling_scores(scores: dict[str, Any]) -> None:
    print(
        f"Character errors {scores['character_error_rate']:.1%} of {scores['characters']} ({scores['substitutions']} "
        f"misread, {scores['deletions']} missed, {scores['insertions']} added); {scores['exact']:.1%} of "
        f"{scores['samples']} phrases exactly right."
    )
    for mistake in scores["mistakes"][:5]:
        print(f"  {mistake['label']} was read as {mistake['read'] or 'nothing'}")
