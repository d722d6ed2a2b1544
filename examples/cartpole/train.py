"""Learns to balance CartPole by policy gradient (REINFORCE), with Python's standard library alone."""

from __future__ import annotations

import argparse
import math
import random
from collections import deque

try:
    from tune_client import report
except ImportError:
    # tune puts its client on the path of each run. By hand, with no client installed, there is nobody to tell.
    def report(reward: float, step: int) -> None:  # type: ignore[misc]
        pass


EPISODE_LIMIT = 500


class CartPole:
    """A pole hinged on a cart, with the constants and limits of Gymnasium's CartPole-v1."""

    def __init__(self, rng: random.Random) -> None:
        self.state = [rng.uniform(-0.05, 0.05) for _ in range(4)]

    def push(self, right: bool) -> bool:
        """Moves 20 ms on. Returns whether the pole is still up and the cart on its track."""
        x, speed, angle, spin = self.state
        sin, cos = math.sin(angle), math.cos(angle)
        thrust = ((10.0 if right else -10.0) + 0.05 * spin * spin * sin) / 1.1
        turning = (9.8 * sin - cos * thrust) / (0.5 * (4 / 3 - 0.1 * cos * cos / 1.1))
        speeding = thrust - 0.05 * turning * cos / 1.1
        self.state = [x + 0.02 * speed, speed + 0.02 * speeding, angle + 0.02 * spin, spin + 0.02 * turning]
        return abs(self.state[0]) <= 2.4 and abs(self.state[2]) <= math.radians(12)


def play(weights: list[float], rng: random.Random, limit: int) -> list[list[float]]:
    """One episode of a linear policy. For each step, the gradient of the log-probability of the push it chose."""
    cart = CartPole(rng)
    gradients = []
    for _ in range(limit):
        x, speed, angle, spin = cart.state
        angle *= 10  # to the scale of the other three
        logit = weights[0] * x + weights[1] * speed + weights[2] * angle + weights[3] * spin
        chance = 0.5 + 0.5 * math.tanh(logit / 2)
        right = rng.random() < chance
        surprise = right - chance
        gradients.append([surprise * x, surprise * speed, surprise * angle, surprise * spin])
        if not cart.push(right):
            break
    return gradients


def policy_gradient(episodes: list[list[list[float]]], gamma: float) -> list[float]:
    """Each step earns 1. Steps followed by more than the usual return pull the policy toward their push."""
    returns = [(1 - gamma**left) / (1 - gamma) for episode in episodes for left in range(len(episode), 0, -1)]
    mean = sum(returns) / len(returns)
    spread = math.sqrt(sum((value - mean) ** 2 for value in returns) / len(returns)) or 1.0
    steps = [gradient for episode in episodes for gradient in episode]
    return [
        sum((value - mean) * gradient[i] for value, gradient in zip(returns, steps)) / spread / len(episodes)
        for i in range(4)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--gamma", type=float, default=0.99, help="discount, below 1")
    parser.add_argument("--batch", type=int, default=4, help="episodes for each update")
    parser.add_argument("--steps", type=int, default=54_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    rng = random.Random(args.seed)
    weights = [0.0] * 4
    latest: deque[int] = deque(maxlen=100)
    batch = []
    step = 0
    while step < args.steps:
        episode = play(weights, rng, EPISODE_LIMIT)
        step += len(episode)
        latest.append(len(episode))
        reward = sum(latest) / len(latest)
        report(reward, step)

        batch.append(episode)
        if len(batch) == args.batch:
            weights = [w + args.lr * g for w, g in zip(weights, policy_gradient(batch, args.gamma))]
            batch = []
    print(f"mean reward of the last {len(latest)} episodes: {reward:.1f}")


if __name__ == "__main__":
    main()
