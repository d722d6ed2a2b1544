"""Stable-Baselines3 callbacks. Steps are `num_timesteps`, and a prune makes `learn` return.

So does `stop_step()`, once the model has learnt from the rollout that reaches it. Reports from that step on wait
until then, since `tune` may answer them with a stop.
"""

from __future__ import annotations

from collections import deque

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback, EvalCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecMonitor, is_vecenv_wrapped

from . import should_stop, stop_step

__all__ = ["TuneCallback", "TuneEvalCallback"]


class TuneCallback(BaseCallback):
    """Whenever an episode ends, reports the mean reward of the latest `episodes` training episodes.

    As an `EvalCallback`'s `callback_after_eval`, it reports each evaluation's mean reward instead.
    """

    def __init__(self, episodes: int = 100) -> None:
        super().__init__()
        if episodes < 1:
            raise ValueError(f"tune: `episodes` must be at least 1, not {episodes}")
        self.pruned = False
        self._latest: deque[float] = deque(maxlen=episodes)
        self._reported_at = -1
        self._is_past_stop = False

    def _on_training_start(self) -> None:
        env = self.training_env
        self._monitored = is_vecenv_wrapped(env, VecMonitor) or env.env_is_wrapped(Monitor)[0]
        self._running = np.zeros(env.num_envs)

    def _on_rollout_start(self) -> None:
        self._is_past_stop = self.model.num_timesteps >= stop_step()

    def _on_step(self) -> bool:
        if self._is_past_stop:
            return False
        parent = getattr(self, "parent", None)
        if isinstance(parent, EvalCallback):
            self.pruned = should_stop(parent.last_mean_reward, self.num_timesteps)
            # Such a callback hears of no rollout.
            self._is_past_stop = self.num_timesteps >= stop_step()
        elif ended := self._ended_episodes():
            self._latest.extend(ended)
            if self.num_timesteps < stop_step():
                self._report()
        return not (self.pruned or self._is_past_stop)

    def _on_training_end(self) -> None:
        if self._latest and self._reported_at < self.num_timesteps:
            self._report()

    def _report(self) -> None:
        self._reported_at = self.num_timesteps
        self.pruned = should_stop(sum(self._latest) / len(self._latest), self.num_timesteps)

    def _ended_episodes(self) -> list[float]:
        if self._monitored:
            # A monitor knows the true reward and the true end, under wrappers that clip one or fake the other.
            return [float(info["episode"]["r"]) for info in self.locals["infos"] if "episode" in info]
        normalized = self.model.get_vec_normalize_env()
        self._running += self.locals["rewards"] if normalized is None else normalized.get_original_reward()
        dones = np.asarray(self.locals["dones"], dtype=bool)
        ended = [float(reward) for reward in self._running[dones]]
        self._running[dones] = 0
        return ended


class TuneEvalCallback(EvalCallback):
    """An `EvalCallback`, with the same arguments, that reports each evaluation's mean reward.

    Unlike a `callback_after_eval`, it also sees the evaluation at which `callback_on_new_best` ends the training.
    """

    pruned = False
    _is_past_stop = False
    _unreported_step: int | None = None

    def _on_rollout_start(self) -> None:
        self._is_past_stop = self.model.num_timesteps >= stop_step()

    def _on_step(self) -> bool:
        if self._is_past_stop and self.eval_freq > 0:
            # This makes an evaluation due, so that the model that will be saved has a score.
            self.n_calls += -self.n_calls % self.eval_freq
        go_on = super()._on_step()
        if self.eval_freq > 0 and self.n_calls % self.eval_freq == 0:
            self._unreported_step = self.num_timesteps
            if self.num_timesteps < stop_step():
                self._report()
        return go_on and not (self.pruned or self._is_past_stop)

    def _on_training_end(self) -> None:
        self._report()

    def _report(self) -> None:
        if self._unreported_step is not None:
            self.pruned = should_stop(self.last_mean_reward, self._unreported_step)
            self._unreported_step = None
