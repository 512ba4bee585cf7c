"""The training loop, for every family."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from handspan.datasets import Sample
from handspan.devices import mixed_precision
from handspan.networks.base import Network
from handspan.networks.parts import Ensemble, Penalising
from handspan.training.checkpoints import load_checkpoint, save_checkpoint
from handspan.training.objectives import Objective
from handspan.training.optimizers import build_optimizer, learning_rate
from handspan.training.runs import History

_CHECKPOINT_SECONDS = 10


class Diverged(Exception):
    pass


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Weights that a penalty drives towards zero would otherwise make every product many times slower."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


class Fit:
    """One network on one set of samples."""

    def __init__(
        self,
        network: Network,
        objective: Objective,
        train: Sequence[Sample],
        validation: Sequence[Sample],
        device: torch.device,
    ) -> None:
        self._network, self._objective, self._recipe = network.to(device), objective, objective.recipe
        self._precision = mixed_precision(device)
        # Time on a core, so that a run is not called slow because another ran beside it.
        self._clock = time.thread_time if device.type == "cpu" else time.monotonic
        if objective.recipe.freeze:
            network.requires_grad_(False).head.requires_grad_(True)
        self._optimizer = build_optimizer(network, objective.recipe)
        self.batches = objective.batches(network, train, device)
        self._validation = objective.validation_batches(network, validation, device) if validation else None

    @_without_denormals()
    def run(self, seed: int, checkpoint: Path, on_step: Callable[[History], None]) -> History:
        """Train to the last epoch, from the checkpoint if there is one. `on_step` may raise, to stop."""
        history: History = load_checkpoint(checkpoint, self._network, self._optimizer) or {"seconds": []}
        next_save = time.monotonic() + _CHECKPOINT_SECONDS
        for epoch in range(len(history["seconds"]), self._recipe.epochs):
            started = self._clock()
            # Seeded by epoch, so that a resumed run draws what an uninterrupted one would.
            torch.manual_seed(seed * 100_003 + epoch + 1)
            figures = self._train_epoch(epoch, history, on_step)
            if not math.isfinite(figures["loss"]):
                raise Diverged(f"The loss stopped being a number in epoch {epoch + 1}; lower the learning rate.")
            figures |= {f"validation_{name}": value for name, value in self._validate().items()}
            figures["seconds"] = sum(history["seconds"][-1:]) + self._clock() - started
            for name, value in figures.items():
                history.setdefault(name, []).append(float(f"{value:.5g}"))
            if (now := time.monotonic()) > next_save:
                save_checkpoint(checkpoint, self._network, self._optimizer, history)
                next_save = time.monotonic() + max(_CHECKPOINT_SECONDS, 20 * (time.monotonic() - now))
            on_step(history)
        self._network.eval()
        return history

    def step(self, features: Any, targets: Any) -> Tensor:
        network = self._network
        with self._precision:
            logits = network.member_logits(features) if isinstance(network, Ensemble) else network(features)[None]
        logits = logits.float()
        self._objective.loss(logits, targets).backward()
        if isinstance(network, Penalising):
            network.penalise()
        if self._recipe.gradient_clip:
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), self._recipe.gradient_clip)
        self._optimizer.step()
        self._optimizer.zero_grad()
        return logits.detach()[0]

    def _train_epoch(self, epoch: int, history: History, on_step: Callable[[History], None]) -> dict[str, float]:
        # Frozen, batch norm must keep its statistics too.
        (self._network.eval().head if self._recipe.freeze else self._network).train()
        tally = self._objective.tally()
        steps = len(self.batches)
        # The training loss decides on plateaus: a small validation part is flat by chance all the time.
        losses = history.get("loss", [])
        for step, (features, targets) in enumerate(self.batches, epoch * steps):
            self._optimizer.param_groups[0]["lr"] = learning_rate(
                self._recipe, step, steps * self._recipe.epochs, losses
            )
            tally.add(self.step(features, targets), targets)
            on_step(history)
        return tally.figures()

    @torch.no_grad()
    def _validate(self) -> dict[str, float]:
        if self._validation is None:
            return {}
        self._network.eval()
        tally = self._objective.tally()
        for features, targets in self._validation():
            with self._precision:
                logits = self._network(features)
            tally.add(logits.float(), targets)
        return tally.figures()
