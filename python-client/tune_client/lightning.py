"""A PyTorch Lightning callback. A prune makes `Trainer.fit` return on every rank."""

from __future__ import annotations

import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal

from . import should_stop

# Lightning comes under two names, and a Trainer takes only callbacks from its own.
if TYPE_CHECKING or "lightning" in sys.modules or ("pytorch_lightning" not in sys.modules and find_spec("lightning")):
    from lightning.pytorch import Callback, LightningModule, Trainer
else:
    from pytorch_lightning import Callback, LightningModule, Trainer

__all__ = ["TuneCallback"]


class TuneCallback(Callback):
    """Reports the logged value `metric` after each validation, or after each epoch if there is no validation.

    `unit` is what a step counts: optimizer steps (`trainer.global_step`) or epochs, from 1.
    """

    def __init__(self, metric: str, unit: Literal["step", "epoch"] = "step") -> None:
        if unit not in ("step", "epoch"):
            raise ValueError(f'tune: `unit` must be "step" or "epoch", not {unit!r}')
        self.metric = metric
        self.unit = unit
        self.pruned = False

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._report(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.enable_validation:
            self._report(trainer)

    def _report(self, trainer: Trainer) -> None:
        logged = trainer.callback_metrics
        if self.metric not in logged:
            raise ValueError(f"tune: `{self.metric}` was not logged; these were: {', '.join(sorted(logged)) or 'none'}")
        step = trainer.global_step if self.unit == "step" else trainer.current_epoch + 1
        # Lightning's own launcher does not set RANK.
        stop = trainer.is_global_zero and should_stop(logged[self.metric], step)
        self.pruned = trainer.strategy.broadcast(stop)
        if self.pruned:
            trainer.should_stop = True
