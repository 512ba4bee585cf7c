from pathlib import Path
from typing import Annotated

import typer

from handspan_apps.cli.data import tidy_on_termination
from handspan_apps.cli.shared import MODEL_HELP, AsJson, Device, emit


def serve(
    host: Annotated[
        str | None, typer.Option(help="127.0.0.1 by default. Any but loopback locks the dashboard behind a token.")
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 7860,
    https: Annotated[
        bool, typer.Option("--https", help="Serve phones on the local network, and print the address as a QR code.")
    ] = False,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The address of a proxy in front. It locks the dashboard too.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="Let this site's pages use the API and the socket.")
    ] = None,
    model: Annotated[str, typer.Option(help="The model that the demo opens with.")] = "asl-letters",
    device: Device = "auto",
    tracker: Annotated[str | None, typer.Option(help="openvino or mediapipe; by default each model's own.")] = None,
) -> None:
    """Start the demo at /, the dashboard at /dashboard and the API at /api."""
    from handspan_apps import server

    server.serve(
        host or ("0.0.0.0" if https else "127.0.0.1"),
        port,
        model=model,
        device=device,
        tracker=tracker,
        https=https,
        public_url=public_url,
        allowed_origins=allow_origin or (),
    )


@tidy_on_termination()
def publish(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
    name: Annotated[str, typer.Argument(help="Its name in the demo.")],
    examples: Annotated[str | None, typer.Option(metavar="DATASET|none", help="What its references average.")] = None,
    taught: Annotated[Path | None, typer.Option(help="Add the signs in this file from the demo.")] = None,
    vocabulary: Annotated[str | None, typer.Option(metavar="FILE|WORDS", help="Limit it to these signs.")] = None,
    into: Annotated[Path | None, typer.Option(help="Put it in this folder, not in the workspace.")] = None,
    as_json: AsJson = False,
) -> None:
    """Give a model a name, and offer it to the demo's visitors."""
    from handspan import Recognizer
    from handspan.datasets import open_dataset
    from handspan.datasets.examples import examples_from_json
    from handspan.models import publishing
    from handspan.models.references import computed_references
    from handspan.vocabulary import read_vocabulary

    recognizer = Recognizer(model, device="cpu")
    if taught:
        recognizer.classifier.teach(examples_from_json(taught.read_bytes()))
    if vocabulary is not None:
        recognizer.classifier = recognizer.classifier.limited_to(read_vocabulary(vocabulary))
    chosen, classifier = None, recognizer.classifier
    if examples:
        chosen = {} if examples == "none" else computed_references(classifier.model, open_dataset(examples))
    words = None if vocabulary is None else classifier.model.labels
    folder = publishing.publish(
        recognizer.folder, name, references=chosen, taught=classifier.examples, vocabulary=words, parent=into
    )
    emit({"name": folder.name, "path": str(folder)}) if as_json else print(f"Published {folder.name} in {folder}.")


@tidy_on_termination()
def export(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
    out: Annotated[Path, typer.Argument(help="An .onnx file, or a folder for model.onnx.")],
    as_json: AsJson = False,
) -> None:
    """Write a model as ONNX, with its labels and a description of its input."""
    from handspan.sharing.onnx_export import export_onnx

    report = export_onnx(model, out)
    emit(report) if as_json else print(
        f"Wrote {report['file']}; it differs from torch by {report['difference']:.1e} at most."
    )


@tidy_on_termination()
def space(
    out: Annotated[Path, typer.Argument(help="The folder to stage it in.")],
    model: Annotated[list[str] | None, typer.Option(help="A model to add; the first is the one it opens with.")] = None,
    docker: Annotated[bool, typer.Option("--docker", help="A Docker Space, not Gradio on ZeroGPU.")] = False,
    push: Annotated[str | None, typer.Option(metavar="REPO", help="Upload it to this Space.")] = None,
    as_json: AsJson = False,
) -> None:
    """Stage a complete Hugging Face Space."""
    from handspan_apps import spaces_staging

    spaces_staging.stage(out, model or [], docker)
    url = spaces_staging.push(out, push, docker) if push else None
    emit({"path": str(out), "url": url}) if as_json else print(
        f"Staged in {out}." + (f" Uploaded to {url}." if url else "")
    )
