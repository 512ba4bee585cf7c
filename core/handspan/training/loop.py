"""The training loop, for every family."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from handspan.datasets import Dataset, Sample
from handspan.devices import mixed_precision
from handspan.models.inputs import Inputs
from handspan.networks import Recipe
from handspan.networks.base import Network
from handspan.training.batches import Batches
from handspan.training.checkpoints import load_checkpoint, save_checkpoint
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
        recipe: Recipe,
        dataset: Dataset,
        train: Sequence[Sample],
        validation: Sequence[Sample],
        device: torch.device,
    ) -> None:
        self._network, self._recipe = network.to(device), recipe
        self._precision = mixed_precision(device)
        # Time on a core, so that a run is not called slow because another ran beside it.
        self._clock = time.thread_time if device.type == "cpu" else time.monotonic
        self._optimizer = build_optimizer(network, recipe)
        inputs = Inputs(network, dataset, train, device, jitter=recipe.augment)
        self.batches = Batches(network, recipe, inputs, inputs.targets.to(device))
        self._validation = Inputs(network, dataset, validation, device) if validation else None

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

    def step(self, features: Tensor, targets: Tensor) -> Tensor:
        with self._precision:
            logits = self._network.training_logits(features)
        logits = logits.float()
        loss = cross_entropy(
            logits.flatten(0, 1), targets.repeat(len(logits)), label_smoothing=self._recipe.label_smoothing
        )
        loss.backward()
        self._network.penalise()
        if self._recipe.gradient_clip:
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), self._recipe.gradient_clip)
        self._optimizer.step()
        self._optimizer.zero_grad()
        return logits.detach()[0]

    def _train_epoch(self, epoch: int, history: History, on_step: Callable[[History], None]) -> dict[str, float]:
        self._network.train()
        tally = _Tally()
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
        tally, done = _Tally(), 0
        for inputs in self._validation.in_batches():
            features = self._network.features(inputs)
            with self._precision:
                logits = self._network(features)
            tally.add(logits.float(), self._validation.targets[done : done + len(inputs)].to(logits.device))
            done += len(inputs)
        return tally.figures()


class _Tally:
    """Loss, accuracy and MSE, summed over many batches at a time: per batch it would slow a small network."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Tensor, Tensor]] = []
        self._sums, self._count = torch.zeros(3), 0

    def add(self, logits: Tensor, targets: Tensor) -> None:
        if len(self._waiting) == 128:
            self._sum_up()
        self._waiting.append((logits, targets))

    def figures(self) -> dict[str, float]:
        self._sum_up()
        return dict(zip(("loss", "accuracy", "mse"), (self._sums / self._count).tolist(), strict=True))

    def _sum_up(self) -> None:
        logits, targets = (torch.cat(column) for column in zip(*self._waiting, strict=True))
        log_p = logits.log_softmax(1)
        right = log_p.gather(1, targets[:, None])
        squared_error = (2 * log_p).exp().sum() - 2 * right.exp().sum() + len(targets)
        self._sums += torch.stack(
            [-right.sum(), (logits.argmax(1) == targets).sum(), squared_error / logits.shape[1]]
        ).cpu()
        self._waiting, self._count = [], self._count + len(targets)
