#!/usr/bin/env python3
"""Measures how much training `[tasks]` saves over running every task in full."""

import argparse
import json
import sys
import zlib
from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np
import optuna

# The learners, the driver of the real binary and the virtual clock are those of the search benchmark.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "search"))
import compare
import live
import tuners
from tasks import Axis, Params, Task, Training

SUITES = {"ppo": ["ppo_cartpole", "ppo_pendulum"], "dqn": ["dqn_cartpole_live", "dqn_pendulum"]}
# A budget counts full trainings on one task, repeated seeds included.
BUDGETS = [20, 30, 40, 60, 80]
PEER = "optuna_tpe"


def widest(axes: list[Axis]) -> Axis:
    return {**axes[0], "low": min(axis["low"] for axis in axes), "high": max(axis["high"] for axis in axes)}


class Suite(Task):
    """One learner on several problems, with one configuration for all. A run's `task` names its problem."""

    def __init__(self, name: str, problems: list[live.Live]) -> None:
        self.name, self.steps = name, live.Live.steps
        self.problems = {problem.name: problem for problem in problems}
        self.space = {axis: widest([problem.space[axis] for problem in problems]) for axis in problems[0].space}

    def normalised(self, task: str, score: float) -> float:
        problem = self.problems[task]
        return (score - problem.median) / (problem.best - problem.median)

    def truth(self, params: Params) -> float:
        return float(np.mean([self.normalised(task, problem.truth(params)) for task, problem in self.problems.items()]))

    def regret(self, params: Params) -> float:
        """0 would take the best score of every problem at once, and 1 is the median configuration's on each."""
        return 1 - self.truth(params)

    def train(self, params: Params, rng: np.random.Generator) -> Training:
        return self.problems[params["task"]].train(params, rng)


class OptunaOnEveryTask:
    """TPE on the mean normalised score, with each trial trained to its end on every task."""

    def __init__(self, suite: Suite, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.suite = suite
        self.space = {name: tuners.distribution(axis) for name, axis in suite.space.items()}
        self.study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
        self.waiting: deque[tuple[optuna.Trial, str]] = deque()
        self.runs: list[tuple[optuna.Trial, str]] = []
        self.scores: dict[int, list[float]] = {}

    def start(self) -> Params:
        if not self.waiting:
            trial = self.study.ask(self.space)
            self.waiting.extend((trial, task) for task in self.suite.problems)
        self.runs.append(self.waiting.popleft())
        trial, task = self.runs[-1]
        return {**trial.params, "task": task}

    def report(self, run: int, step: int, reward: float) -> bool:
        trial, task = self.runs[run]
        if step == self.suite.steps:
            scores = self.scores.setdefault(trial.number, [])
            scores.append(self.suite.normalised(task, reward))
            if len(scores) == len(self.suite.problems):
                self.study.tell(trial, float(np.mean(scores)))
        return True

    def best(self) -> Params | None:
        return self.study.best_params if self.study.get_trials(states=[optuna.trial.TrialState.COMPLETE]) else None

    def close(self) -> None:
        pass


def makers(program: str) -> dict[str, Callable[[Suite, int], tuners.Tuner]]:
    def tune(*settings: str, has_ranges: bool = True) -> Callable[[Suite, int], tuners.Tuner]:
        def make(suite: Suite, seed: int) -> tuners.Tuner:
            ranges = [f"tasks.range.{name}={[task.median, task.best]}" for name, task in suite.problems.items()]
            table = [f"tasks.values={list(suite.problems)}", *(ranges if has_ranges else [])]
            return tuners.Tune(suite, seed, program, "auto", [*table, *settings])

        return make

    return {
        PEER: OptunaOnEveryTask,
        "tune": tune(),
        "tune_one_seed": tune("seeds.count=1"),
        "tune_no_ranges": tune(has_ranges=False),
    }


def print_table(results: dict[str, dict[str, list[list[float]]]]) -> None:
    """`results` holds, for each tuner and suite, each repeat's regret at every budget."""
    means = {label: np.mean([np.mean(rows, 0) for rows in by_suite.values()], 0) for label, by_suite in results.items()}
    print(" " * 26 + "".join(f"B={budget}".rjust(14) for budget in BUDGETS) + f"   budget to match {PEER}")
    for label, by_suite in results.items():
        variances = [np.var(rows, 0) / max(len(rows) - 1, 1) for rows in by_suite.values()]
        errors = np.sqrt(np.sum(variances, 0)) / len(by_suite)
        cells = "".join(f"{mean:7.3f} ±{error:.3f}" for mean, error in zip(means[label], errors, strict=True))
        lowest, matched = np.minimum.accumulate(means[label]), ""
        if PEER in means and label != PEER:
            goal = means[PEER][-1]
            matched = f"{np.interp(goal, lowest[::-1], BUDGETS[::-1]):.0f}" if lowest[-1] <= goal else "not reached"
        print(f"{label:26}{cells}   {matched}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of a tune binary")
    parser.add_argument("--tuners", nargs="+", default=[PEER, "tune"], choices=list(makers("")))
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--results", type=Path, help="a JSON file that keeps results; those in it are not remeasured")
    arguments = parser.parse_args()

    learners = {learner.name: learner for learner in live.load()}
    suites = [Suite(name, [learners[problem] for problem in problems]) for name, problems in SUITES.items()]
    stored = arguments.results
    results = json.loads(stored.read_text()) if stored and stored.exists() else {}
    for repeat in range(arguments.repeats):
        for label, suite in [(label, suite) for label in arguments.tuners for suite in suites]:
            rows = results.setdefault(label, {}).setdefault(suite.name, [])
            if len(rows) == repeat:
                seed = zlib.crc32(f"{suite.name}{repeat}".encode()) >> 1
                tuner = makers(arguments.program)[label](suite, seed)
                try:
                    rows.append(compare.play(suite, tuner, seed, BUDGETS))
                finally:
                    tuner.close()
                if stored:
                    stored.write_text(json.dumps(results) + "\n")
    print_table({label: results[label] for label in arguments.tuners})


if __name__ == "__main__":
    main()
