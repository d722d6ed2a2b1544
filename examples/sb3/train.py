"""SAC from Stable-Baselines3 on a Gymnasium task, with one learning rate for the actor and one for the critics."""

from __future__ import annotations

import argparse
from typing import Any

import torch
from stable_baselines3 import SAC
from stable_baselines3.common.callbacks import StopTrainingOnRewardThreshold
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.utils import update_learning_rate

import tune_client
from tune_client.sb3 import TuneEvalCallback

ENVS = 4


class TwoRateSAC(SAC):
    """SAC sets every optimizer to `learning_rate` before each update; this then gives the actor its own."""

    lr_actor = 3e-4

    def _update_learning_rate(self, optimizers: Any) -> None:
        super()._update_learning_rate(optimizers)
        update_learning_rate(self.actor.optimizer, self.lr_actor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="LunarLanderContinuous-v3")
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--reward_threshold", type=float, default=250, help="end once an evaluation is this good")
    parser.add_argument("--lr_actor", type=float, default=3e-4)
    parser.add_argument("--lr_critic", type=float, default=3e-4)
    parser.add_argument("--gradient_steps", type=int, default=20, help=f"for every {8 * ENVS} environment steps")
    parser.add_argument("--target_entropy", type=float, default=-2)
    parser.add_argument("--seed", type=int, default=tune_client.seed())
    args = parser.parse_args()

    # Several runs share the host's cores.
    torch.set_num_threads(1)
    model = TwoRateSAC(
        "MlpPolicy",
        make_vec_env(args.env, ENVS, seed=args.seed),
        learning_rate=args.lr_critic,
        train_freq=8,
        gradient_steps=args.gradient_steps,
        target_entropy=args.target_entropy,
        device=tune_client.device("auto"),
        seed=args.seed,
    )
    model.lr_actor = args.lr_actor
    evaluation = TuneEvalCallback(
        make_vec_env(args.env, seed=args.seed + 1_000_000),
        # Counted in calls, each of which steps every environment. Ten evaluations come before the first rung.
        eval_freq=max(args.steps // 100, 200) // ENVS,
        n_eval_episodes=10,
        callback_on_new_best=StopTrainingOnRewardThreshold(args.reward_threshold),
    )
    model.learn(args.steps, callback=evaluation)
    if not evaluation.pruned:
        model.save(tune_client.run_dir() / "model.zip")


if __name__ == "__main__":
    main()
