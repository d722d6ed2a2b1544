"""A PyTorch Lightning callback. A prune makes `Trainer.fit` return on every rank."""

from __future__ import annotations

import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

from . import should_stop, stop_step
from ._optimizer_settings import Settings, apply_changes, settings_of

# Lightning comes under two names, and a Trainer takes only callbacks from its own.
if TYPE_CHECKING or "lightning" in sys.modules or ("pytorch_lightning" not in sys.modules and find_spec("lightning")):
    from lightning.pytorch import Callback, LightningModule, Trainer
    from lightning.pytorch.callbacks import EarlyStopping
else:
    from pytorch_lightning import Callback, LightningModule, Trainer
    from pytorch_lightning.callbacks import EarlyStopping

__all__ = ["TuneCallback"]

_CHECKPOINT_KEY = "tune_optimizer_settings"


class TuneCallback(Callback):
    """Reports the logged value `metric` after each validation, or after each epoch if validation does not log it.

    `unit` is what a step counts: optimizer steps (`trainer.global_step`) or epochs, from 1.

    It also ends the training at `stop_step()`, and keeps a checkpoint from undoing changes to the optimizers' settings.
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
        self._stop_step = stop_step()
        # For each optimizer: as the script has set it up, and as the run that made the checkpoint had.
        self._settings: list[Settings] = []
        self._restored_settings: list[Settings] = []

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._settings = [settings_of(optimizer) for optimizer in trainer.optimizers]

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint[_CHECKPOINT_KEY] = self._settings

    def on_load_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        # Taking it out keeps a second `TuneCallback` from applying the changes again.
        if trainer.state.fn == "fit":
            self._restored_settings = checkpoint.pop(_CHECKPOINT_KEY, [])

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._validated, self._missed_in_epoch, self._reports_late = False, -1, False
        for optimizer, before, now in zip(trainer.optimizers, self._restored_settings, self._settings):
            schedulers = [config.scheduler for config in trainer.lr_scheduler_configs]
            apply_changes(optimizer, [each for each in schedulers if each.optimizer is optimizer], before, now)
        self._restored_settings = []

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        if self.unit == "step" and trainer.global_step >= self._stop_step:
            _end_training(trainer)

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
        if self.unit == "epoch" and trainer.current_epoch + 1 >= self._stop_step:
            _end_training(trainer)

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
            _end_training(trainer)


def _end_training(trainer: Trainer) -> None:
    trainer.should_stop = True
    # Lightning ignores `should_stop` until these are reached.
    trainer.fit_loop.min_epochs = 0
    trainer.fit_loop.epoch_loop.min_steps = None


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
