"""A callback for the Hugging Face `Trainer`. A prune makes `Trainer.train` return on every rank."""

from __future__ import annotations

from typing import Any

from torch import distributed
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from . import should_stop, stop_step
from ._optimizer_settings import Settings, apply_changes, settings_of

__all__ = ["TuneCallback"]

_STATE_KEY = "tune_optimizer_settings"


class TuneCallback(TrainerCallback):
    """Reports `metric` at `state.global_step` whenever the Trainer logs it while training.

    That is `"eval_loss"` or another `"eval_…"` value after each evaluation, or the training `"loss"`.

    It also saves and stops at `stop_step()`, and keeps a checkpoint from undoing changes to the optimizer's settings.
    """

    def __init__(self, metric: str = "eval_loss") -> None:
        self.metric = metric
        self.pruned = False
        self._training = False
        self._logged: set[str] = set()
        self._stop_step = stop_step()
        self._settings_of_own_optimizer: Settings | None = None

    def on_init_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any) -> None:
        if given.get("optimizer") is not None:
            self._settings_of_own_optimizer = settings_of(given["optimizer"])

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any
    ) -> None:
        self._training = True
        optimizer, scheduler = given["optimizer"], given["lr_scheduler"]
        settings = self._settings_of_own_optimizer or _settings_in(args, len(getattr(optimizer, "param_groups", [])))
        # Each checkpoint holds this dict, as JSON.
        if settings and _STATE_KEY in state.stateful_callbacks:
            # Accelerate may have wrapped the scheduler.
            schedulers = [getattr(scheduler, "scheduler", scheduler)]
            apply_changes(optimizer, schedulers, state.stateful_callbacks[_STATE_KEY], settings)
        state.stateful_callbacks[_STATE_KEY] = settings
        # A resumed run may have nothing left to log.
        self._logged.update(self.metric for logs in state.log_history if self.metric in logs)

    def on_log(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any) -> None:
        logs = given.get("logs") or {}
        self._logged.update(logs)
        if not self._training or self.metric not in logs:
            return
        verdict = [state.is_world_process_zero and should_stop(logs[self.metric], state.global_step)]
        if distributed.is_available() and distributed.is_initialized():
            distributed.broadcast_object_list(verdict, src=0)
        self.pruned = verdict[0]
        if self.pruned:
            control.should_training_stop = True

    def on_step_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        # A misspelt name should cost one evaluation, not a whole run. By now every evaluation set has had its turn.
        if self.metric.startswith("eval_") and any(name.startswith("eval_") for name in self._logged):
            self._require_metric()

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        if state.global_step < self._stop_step:
            return
        control.should_training_stop = True
        # The Trainer takes a stop for the end of an epoch, so what it does after each epoch follows anyway.
        control.should_save |= args.save_strategy != "epoch"
        control.should_log |= args.logging_strategy == "steps"
        control.should_evaluate |= args.eval_strategy == "steps"

    def on_train_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self._training = False
        self._require_metric()

    def _require_metric(self) -> None:
        if self.metric not in self._logged:
            raise ValueError(
                f"tune: `{self.metric}` was not logged; these were: {', '.join(sorted(self._logged)) or 'none'}. "
                "See `eval_strategy` and `logging_steps` in TrainingArguments"
            )


def _settings_in(args: TrainingArguments, groups: int) -> Settings:
    """Those of the optimizer that the Trainer makes. Only its first group has weight decay."""
    shared = {"lr": args.learning_rate, "betas": [args.adam_beta1, args.adam_beta2], "eps": args.adam_epsilon}
    return [shared if place else {**shared, "weight_decay": args.weight_decay} for place in range(groups)]
