"""Carrying out a run: fit, calibrate, test and save, reporting through the run's folder."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from handspan.datasets import Sample, split_dataset
from handspan.datasets.splits import strangers_part, without
from handspan.devices import choose_device, has_bfloat16
from handspan.errors import HandspanError
from handspan.models.config import RESULT, WEIGHTS, read_config
from handspan.models.model import Model
from handspan.models.provenance import Provenance
from handspan.models.weights import read_tensors, write_tensors
from handspan.networks import build_network, family
from handspan.networks.base import Network
from handspan.networks.registry import code_version
from handspan.processes import owner_lock
from handspan.storage import write_json
from handspan.training.environment import environment
from handspan.training.held_out import held_out
from handspan.training.loop import Diverged, Fit
from handspan.training.objectives import objective_for
from handspan.training.pretrained import open_pretrained, start_from
from handspan.training.runs import PROGRESS, History, Run, State, read_run

_REPORT_SECONDS = 0.5
# Weight histograms count magnitudes in these bins of log10, the first and last being open-ended.
_MAGNITUDE_EDGES = np.arange(-7, 1.01, 0.5)
_UNFINISHED = ("checkpoint.safetensors", "refit.safetensors", "rehearsal.safetensors")
_CHECKPOINT, _REFIT_CHECKPOINT, _REHEARSAL = _UNFINISHED


class _Cancelled(Exception):
    pass


def execute_run(
    folder: Path,
    device: str = "auto",
    should_stop: Callable[[], bool] = lambda: False,
    on_progress: Callable[[float, History], None] = lambda done, history: None,
) -> Run:
    """Train the run, or go on with it, or wait for the process that already does. A failure ends in its state."""
    chosen = choose_device(device)
    with owner_lock(folder):
        if read_run(folder).state != "finished":
            (folder / RESULT).unlink(missing_ok=True)
            progress = _Progress(folder, should_stop, on_progress)
            try:
                progress.write("running")
                _Training(folder, chosen, progress).complete()
            except _Cancelled:
                progress.write("cancelled")
            except Diverged as error:
                progress.write("diverged", str(error))
            except Exception as error:
                with suppress(OSError):  # a full disk may be the cause
                    progress.write("crashed", str(error) if isinstance(error, HandspanError) else repr(error))
    return read_run(folder)


class _Progress:
    def __init__(self, folder: Path, should_stop: Callable[[], bool], tell: Callable[[float, History], None]) -> None:
        self._folder, self._should_stop, self._tell = folder, should_stop, tell
        self.history: History = {}
        self._done, self._due = 0.0, 0.0

    def update(self, done: float) -> None:
        self._done = done
        if time.monotonic() > self._due:
            if self._should_stop():
                raise _Cancelled
            self.write("running")
            self._tell(done, self.history)
            self._due = time.monotonic() + _REPORT_SECONDS

    def write(self, state: State, message: str = "") -> None:
        write_json(
            self._folder / PROGRESS, {"state": state, "message": message, "done": self._done, "history": self.history}
        )


class _Training:
    def __init__(self, folder: Path, device: torch.device, progress: _Progress) -> None:
        self._folder, self._device, self._progress = folder, device, progress
        self._config = config = read_config(folder)
        self._dataset = config.open_dataset()
        self._start = open_pretrained(config.recipe.init) if config.recipe.init else None
        self._check_unchanged()
        self._objective = objective_for(config.recipe, self._dataset)
        share = config.recipe.validation_share
        self._train, self._validation, self._test = split_dataset(
            self._dataset.samples, config.split, config.fold, share
        )
        self._everything = sorted([*self._train, *self._validation], key=lambda sample: sample.id)
        self._refits = config.recipe.refit or config.split == "all"
        if self._refits:
            self._validation = strangers_part(self._everything, share) if share and self._objective.rehearsal() else []
            self._train = without(self._everything, self._validation)
            self._refits = bool(self._validation)
        self._inherited = self._start.trained_on if self._start else Provenance()
        self._trained_on = Provenance.of(self._dataset, self._everything) | self._inherited

    def _check_unchanged(self) -> None:
        config = self._config
        family(config.recipe.family, config.family_origin)
        version = code_version(config.recipe.family)
        if self._start and config.init_digest not in ("", self._start.digest):
            raise HandspanError(f"{config.recipe.init} has changed since this run was planned; start a new run.")
        if config.family_version != version:
            # What other code began may not fit, and may have been trained on what is now the test.
            for stale in _UNFINISHED:
                (self._folder / stale).unlink(missing_ok=True)
            self._config = config.model_copy(update={"family_version": version})
            self._config.save(self._folder)

    def complete(self) -> None:
        model, history, seconds = self._fit_and_refit() if self._refits else self._fit_once()
        result = {
            "seconds": round(seconds, 3),
            "parameters": model.network.parameter_count,
            "device": self._device.type,
            "precision": "bfloat16" if has_bfloat16(self._device) else "float32",
            "environment": environment(self._device),
            "train_samples": len(self._everything if self._refits else self._train),
            "validation_samples": len(self._validation),
            "calibrated_on_strangers": self._validates_on_strangers,
            "test": self._test_scores(model) if self._test else None,
            "weights": _weight_histograms(model.network),
            "history": history,
        }
        model.save(self._folder / WEIGHTS)
        write_json(self._folder / RESULT, result)  # last: it is what makes the run finished
        for leftover in (PROGRESS, *_UNFINISHED):
            (self._folder / leftover).unlink(missing_ok=True)
        for partial in self._folder.glob(".*.partial"):
            partial.unlink()

    def _fit_once(self) -> tuple[Model, History, float]:
        def on_step(history: History) -> None:
            self._progress.history = history
            self._progress.update(len(history["seconds"]) / self._config.recipe.epochs / (1 + self._refits))

        model, history = self._fit(self._train, self._validation, _CHECKPOINT, on_step)
        if self._validation:
            model = self._objective.calibrate(model, self._validation, self._validates_on_strangers)
        return model, history, history["seconds"][-1]

    def _fit_and_refit(self) -> tuple[Model, History, float]:
        """A rehearsal without the validation part measures how sure to be. The real fit then uses everything."""
        if not (self._folder / _REHEARSAL).exists():
            model, history, _ = self._fit_once()
            measured = {"temperature": model.calibration.temperature, "threshold": model.calibration.threshold}
            write_tensors(self._folder / _REHEARSAL, measured, history)
        measured, history = read_tensors(self._folder / _REHEARSAL)
        self._progress.history = history

        def on_step(refit: History) -> None:
            self._progress.update((1 + len(refit["seconds"]) / self._config.recipe.epochs) / 2)

        model, refit = self._fit(self._everything, [], _REFIT_CHECKPOINT, on_step)
        model = replace(model, calibration=replace(model.calibration, **measured))
        return model, history, history["seconds"][-1] + refit["seconds"][-1]

    def _fit(
        self, train: Sequence[Sample], validation: Sequence[Sample], checkpoint: str, on_step: Callable[[History], None]
    ) -> tuple[Model, History]:
        config = self._config
        torch.manual_seed(config.seed)
        network = build_network(config.recipe, len(config.labels))
        if self._start:
            start_from(network, self._start.weights, config.recipe)
        objective = self._objective.rehearsal() if self._refits and validation else None
        fit = Fit(network, objective or self._objective, train, validation, self._device)
        history = fit.run(config.seed, self._folder / checkpoint, on_step)
        calibration = self._objective.summarise(network, train, self._device)
        return Model(config, network, calibration, self._trained_on), history

    def _test_scores(self, model: Model) -> dict[str, Any]:
        wants_strangers = self._config.split == "signer"
        overlap = self._trained_on.overlap(self._dataset, self._test)
        if not wants_strangers:  # those splits are taken as they come, but for what `init` has seen
            overlap = overlap._replace(copies=self._inherited.overlap(self._dataset, self._test).copies)
        # Within one dataset, a signer's number is enough.
        overlap.signers.update(sample.signer for sample in self._everything)
        test = held_out(self._test, overlap, all(sample.signer for sample in self._everything), wants_strangers)
        return test.record | self._objective.score(model, test.samples)

    @cached_property
    def _validates_on_strangers(self) -> bool:
        if not self._validation:
            return False
        known = {s.signer for s in self._train} | self._inherited.overlap(self._dataset, self._validation).signers
        return known.isdisjoint(sample.signer for sample in self._validation)


def _weight_histograms(network: Network) -> dict[str, Any]:
    layers = {}
    for name, weights in network.named_parameters():
        if weights.dim() > 1:
            magnitudes = weights.detach().flatten()[:: 1 + weights.numel() // 10**6].abs().cpu().numpy()
            exponents = np.log10(magnitudes + 1e-30).clip(_MAGNITUDE_EDGES[0], _MAGNITUDE_EDGES[-1])
            layers[name.removesuffix(".weight")] = np.histogram(exponents, _MAGNITUDE_EDGES)[0].tolist()
    return {"log10_edges": _MAGNITUDE_EDGES.tolist(), "layers": layers}
