"""Learns one of three small grid worlds by Q-learning, with Python's standard library alone."""

from __future__ import annotations

import argparse
import random
from collections import defaultdict, deque
from typing import NamedTuple

try:
    from tune_client import report
except ImportError:
    # tune puts its client on the path of each run. By hand, with no client installed, there is nobody to tell.
    def report(reward: float, step: int) -> None:  # type: ignore[misc]
        pass


class World(NamedTuple):
    """In a map, S is the start, G the goal, X a pit that ends the episode, and # a wall."""

    rows: list[str]
    step_reward: float
    pit_reward: float
    goal_reward: float
    slip: float  # the chance that a move goes in a random direction


# The rewards have very different scales, as those of real environments do.
WORLDS = {
    "Cliff": World(["..........", "..........", "..........", "SXXXXXXXXG"], -1, -100, 0, 0.02),
    "Lake": World(["S...", ".X.X", "...X", "X..G"], 0, 0, 1, 0.1),
    "Maze": World([".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."], -5, 0, 1000, 0.1),
}
MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]
EPISODE_LIMIT = 100


def move(world: World, place: tuple[int, int], action: int, rng: random.Random) -> tuple[int, int]:
    down, right = rng.choice(MOVES) if rng.random() < world.slip else MOVES[action]
    row, column = place[0] + down, place[1] + right
    is_free = 0 <= row < len(world.rows) and 0 <= column < len(world.rows[0]) and world.rows[row][column] != "#"
    return (row, column) if is_free else place


def play(
    world: World, values: dict[tuple[int, int], list[float]], args: argparse.Namespace, rng: random.Random
) -> list[float]:
    """One episode, learning on the way. Returns the reward of each step."""
    place = next((row, line.index("S")) for row, line in enumerate(world.rows) if "S" in line)
    rewards = []
    for _ in range(EPISODE_LIMIT):
        best = [action for action, value in enumerate(values[place]) if value == max(values[place])]
        action = rng.randrange(len(MOVES)) if rng.random() < args.epsilon else rng.choice(best)
        reached = move(world, place, action, rng)
        ending = {"X": world.pit_reward, "G": world.goal_reward}.get(world.rows[reached[0]][reached[1]])
        rewards.append(world.step_reward if ending is None else ending)
        future = args.gamma * max(values[reached]) if ending is None else 0
        values[place][action] += args.lr * (rewards[-1] + future - values[place][action])
        if ending is not None:
            break
        place = reached
    return rewards


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--world", choices=WORLDS, default="Cliff")
    parser.add_argument("--lr", type=float, default=0.1)
    parser.add_argument("--epsilon", type=float, default=0.1, help="the chance of a random action")
    parser.add_argument("--gamma", type=float, default=0.97, help="discount, below 1")
    parser.add_argument("--steps", type=int, default=12_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    rng = random.Random(args.seed)
    values: dict[tuple[int, int], list[float]] = defaultdict(lambda: [0.0] * len(MOVES))
    latest: deque[float] = deque(maxlen=50)
    step = 0
    while step < args.steps:
        rewards = play(WORLDS[args.world], values, args, rng)
        step += len(rewards)
        latest.append(sum(rewards))
        report(sum(latest) / len(latest), step)
    print(f"mean return of the last {len(latest)} episodes: {sum(latest) / len(latest):.2f}")


if __name__ == "__main__":
    main()
