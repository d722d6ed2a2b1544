"""A callback for the Hugging Face `Trainer`. A prune makes `Trainer.train` return on every rank."""

from __future__ import annotations

from typing import Any

from torch import distributed
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from . import should_stop

__all__ = ["TuneCallback"]


class TuneCallback(TrainerCallback):
    """Reports `metric` at `state.global_step` whenever the Trainer logs it while training.

    That is `"eval_loss"` or another `"eval_…"` value after each evaluation, or the training `"loss"`.
    """

    def __init__(self, metric: str = "eval_loss") -> None:
        self.metric = metric
        self.pruned = False
        self._training = False
        self._logged: set[str] = set()

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self._training = True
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

    def on_train_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self._training = False
        self._require_metric()

    def _require_metric(self) -> None:
        if self.metric not in self._logged:
            raise ValueError(
                f"tune: `{self.metric}` was not logged; these were: {', '.join(sorted(self._logged)) or 'none'}. "
                "See `eval_strategy` and `logging_steps` in TrainingArguments"
            )
