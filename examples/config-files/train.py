"""An epsilon-greedy agent on a many-armed bandit that a config file describes."""

from __future__ import annotations

import argparse
import random
from pathlib import Path

from tune_client import report


def read_config(path: Path) -> dict[str, float]:
    """Flat `key: number` lines, so that the example needs no YAML package."""
    pairs = (line.split(":") for line in path.read_text().splitlines())
    return {key: float(value) for key, value in pairs}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--config_path", type=Path, required=True)
    parser.add_argument("--epsilon", type=float, default=0.1)
    parser.add_argument("--step_size", type=float, default=0.1)
    parser.add_argument("--train_seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    print(f"training {args.config_path} on {args.device}")

    config = read_config(args.config_path)
    rng = random.Random(args.train_seed)
    arms = range(int(config["arms"]))
    payouts = [arm / len(arms) for arm in arms]
    # Too high, so that every arm is tried.
    estimates = [2.0 for _ in arms]
    total = 0.0
    for step in range(1, int(config["steps"]) + 1):
        arm = rng.choice(arms) if rng.random() < args.epsilon else estimates.index(max(estimates))
        reward = rng.gauss(payouts[arm], 1)
        estimates[arm] += args.step_size * (reward - estimates[arm])
        payouts[rng.choice(arms)] += rng.gauss(0, config["drift"])
        total += reward
        if step % 300 == 0:
            report(total / step, step)


if __name__ == "__main__":
    main()
