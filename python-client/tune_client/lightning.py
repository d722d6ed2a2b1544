"""A PyTorch Lightning callback. A prune makes `Trainer.fit` return on every rank."""

from __future__ import annotations

import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

from . import should_stop

# Lightning comes under two names, and a Trainer takes only callbacks from its own.
if TYPE_CHECKING or "lightning" in sys.modules or ("pytorch_lightning" not in sys.modules and find_spec("lightning")):
    from lightning.pytorch import Callback, LightningModule, Trainer
    from lightning.pytorch.callbacks import EarlyStopping
else:
    from pytorch_lightning import Callback, LightningModule, Trainer
    from pytorch_lightning.callbacks import EarlyStopping

__all__ = ["TuneCallback"]


class TuneCallback(Callback):
    """Reports the logged value `metric` after each validation, or after each epoch if validation does not log it.

    `unit` is what a step counts: optimizer steps (`trainer.global_step`) or epochs, from 1.
    """

    def __init__(self, metric: str, unit: Literal["step", "epoch"] = "step") -> None:
        if unit not in ("step", "epoch"):
            raise ValueError(f'tune: `unit` must be "step" or "epoch", not {unit!r}')
        self.metric = metric
        self.unit = unit
        self.pruned = False
        self._validated = False
        self._missed_in_epoch = -1
        self._reports_late = False

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._validated, self._missed_in_epoch, self._reports_late = False, -1, False

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._validated = True
            if self.metric not in trainer.callback_metrics:
                self._look_again_later(trainer)
            elif not self._reports_late:
                self._report(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.metric not in trainer.callback_metrics:
            self._look_again_later(trainer)
        elif not trainer.enable_validation and not self._reports_late:
            self._report(trainer)

    def _look_again_later(self, trainer: Trainer) -> None:
        """The module may log the value in its own `on_train_epoch_end`, which runs after that of a plain callback."""
        self._missed_in_epoch = trainer.current_epoch
        if not any(isinstance(other, _AfterEpoch) and other.owner is self for other in trainer.callbacks):
            trainer.callbacks.append(_AfterEpoch(self))

    def _after_epoch(self, trainer: Trainer) -> None:
        awaits_validation = trainer.enable_validation and not self._validated
        if self._missed_in_epoch == trainer.current_epoch:
            self._reports_late = self.metric in trainer.callback_metrics or not awaits_validation
        if self._reports_late:
            self._report(trainer)

    def _report(self, trainer: Trainer) -> None:
        logged = trainer.callback_metrics
        if self.metric not in logged:
            raise ValueError(f"tune: `{self.metric}` was not logged; these were: {', '.join(sorted(logged)) or 'none'}")
        step = trainer.global_step if self.unit == "step" else trainer.current_epoch + 1
        stop = trainer.is_global_zero and should_stop(logged[self.metric], step)
        self.pruned = trainer.strategy.broadcast(stop)
        if self.pruned:
            trainer.should_stop = True


class _AfterEpoch(EarlyStopping):
    """Calls its owner after the module's `on_train_epoch_end`, where only an `EarlyStopping` or a `Checkpoint` runs.

    It is added last and only when needed, so `trainer.early_stopping_callback` stays the script's own.
    """

    def __init__(self, owner: TuneCallback) -> None:
        super().__init__(monitor=owner.metric)
        self.owner = owner

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        pass

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        pass

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.owner._after_epoch(trainer)
