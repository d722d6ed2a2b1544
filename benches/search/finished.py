#!/usr/bin/env python3
"""Measures studies that run to their ends, by their `best`, with every run paid for.

One run goes on at a time. With `--peer`, the careful Optuna gets as much training as `tune` used in each study.
"""

import argparse
import zlib
from typing import NamedTuple

import live
import numpy as np
import tasks
import tuners


class Outcome(NamedTuple):
    trainings: float
    regret: float


def train(task: tasks.Task, tuner: tuners.Tuner, run: int, rng: np.random.Generator) -> float:
    """Plays the tuner's next run, and returns the share of a full training that it took."""
    curve, _ = task.train(tuner.start(), rng)
    for step, reward in enumerate(curve, 1):
        if not tuner.report(run, step, reward):
            return step / task.steps
    return 1.0


def play_tune(task: tasks.Task, seed: int, program: str, trials: str) -> Outcome:
    tuner = tuners.Tune(task, seed, program, "auto", [f"trials={trials}", "resources.parallel=1"])
    rng = np.random.default_rng([seed, 1])
    try:
        trainings = 0.0
        while not tuner.has_ended():
            trainings += train(task, tuner, len(tuner.runs), rng)
        study = tuner.export()
        return Outcome(trainings, task.regret(study["trials"][study["best"]]["params"]))
    finally:
        tuner.close()


def play_peer(task: tasks.Task, seed: int, budget: float) -> Outcome:
    tuner = tuners.CarefulOptuna(task, seed, budget, workers=1)
    rng = np.random.default_rng([seed, 1])
    shares: list[float] = []
    while sum(shares) < budget:
        shares.append(train(task, tuner, len(shares), rng))
    best = tuner.best()
    return Outcome(sum(shares), 1.0 if best is None else task.regret(best))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of a tune binary")
    parser.add_argument("--trials", nargs="+", default=["15", "40"], help="values of `trials`, such as 40 or auto")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--group", default="live_rl")
    parser.add_argument("--peer", action="store_true", help="also measure the careful Optuna")
    arguments = parser.parse_args()

    problems = [task for task in [*live.load(), *tasks.load(None, "smooth")] if task.group == arguments.group]
    for trials in arguments.trials:
        outcomes: dict[str, list[Outcome]] = {}
        for task in problems:
            for repeat in range(arguments.repeats):
                seed = zlib.crc32(f"{task.name}{repeat}".encode()) >> 1
                ours = play_tune(task, seed, arguments.program, trials)
                outcomes.setdefault("tune", []).append(ours)
                if arguments.peer:
                    outcomes.setdefault("optuna_careful", []).append(play_peer(task, seed, ours.trainings))
        for label, each in outcomes.items():
            trainings, regret = np.mean(each, 0)
            error = np.std([outcome.regret for outcome in each]) / max(len(each) - 1, 1) ** 0.5
            print(
                f"trials = {trials:5} {label:15} {trainings:5.1f} trainings  regret {regret:.3f} ±{error:.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
