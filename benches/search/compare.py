#!/usr/bin/env python3
"""Measures how much training `tune` and Optuna need to find good parameters. `docs/performance.md` has the method."""

import argparse
import heapq
import json
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypedDict

import live
import numpy as np
import tasks
import tuners

# A budget counts full trainings, repeated seeds included.
BUDGETS = [10, 20, 40]


class Result(TypedDict):
    """One tuner on one task: the mean regret at each budget, and the standard error of the last."""

    regret: list[float]
    error: float


def play(
    task: tasks.Task,
    tuner: tuners.Tuner,
    seed: int,
    budgets: list[int],
    rate: Callable[[tasks.Params], float] | None = None,
) -> list[float]:
    """One study in virtual time. Returns the regret of the tuner's recommendation at each budget, or its `rate`."""
    rng = np.random.default_rng([seed, 1])
    runs: list[tasks.Training] = []
    due: list[tuple[float, int, int]] = []
    regrets: list[float] = []
    now = 0.0
    while len(regrets) < len(budgets):
        while len(due) < tuners.WORKERS:
            runs.append(task.train(tuner.start(), rng))
            heapq.heappush(due, (now + runs[-1][1], len(runs) - 1, 1))
        if due[0][0] > budgets[len(regrets)] * task.steps / tuners.WORKERS + 1e-9:
            best = tuner.best()
            regrets.append(1.0 if best is None else (rate or task.regret)(best))
            continue
        now, run, step = heapq.heappop(due)
        curve, cost = runs[run]
        if tuner.report(run, step, curve[step - 1]) and step < task.steps:
            heapq.heappush(due, (now + cost, run, step + 1))
    return regrets


def measure(task: tasks.Task, make: tuners.Maker, repeats: int) -> Result:
    rows = []
    for repeat in range(repeats):
        seed = zlib.crc32(f"{task.name}{repeat}".encode()) >> 1
        tuner = make(task, seed)
        try:
            rows.append(play(task, tuner, seed, BUDGETS))
        finally:
            tuner.close()
    error = float(np.std([row[-1] for row in rows])) / max(repeats - 1, 1) ** 0.5
    return {"regret": np.mean(rows, 0).round(4).tolist(), "error": round(error, 4)}


def saving(ours: list[float], theirs: list[float]) -> str:
    """How many times less budget `ours` needs to reach the regret that `theirs` ends with."""
    lowest = np.minimum.accumulate(ours)
    if lowest[-1] > theirs[-1]:
        return "behind"
    # Regret falls about evenly with each doubling of the budget.
    needed = np.exp(np.interp(theirs[-1], lowest[::-1], np.log(BUDGETS[::-1])))
    return f"{BUDGETS[-1] / needed:.1f}x" + (" or more" if lowest[0] < theirs[-1] else "")


def print_group(group: str, names: list[str], results: dict[str, dict[str, Result]], first: str) -> None:
    heads = "".join(f"B={budget}".rjust(7) for budget in BUDGETS)
    print(f"\n{f'{group} ({len(names)} tasks)':24}{heads}          saving of {first}")
    complete = {label: by_task for label, by_task in results.items() if set(names) <= set(by_task)}
    curves = {label: np.mean([complete[label][name]["regret"] for name in names], 0).tolist() for label in complete}
    for label, curve in curves.items():
        error = np.linalg.norm([results[label][name]["error"] for name in names]) / len(names)
        cells = "".join(f"{regret:7.3f}" for regret in curve)
        print(f"  {label:22}{cells} ±{error:.3f}  ", "" if label == first else saving(curves[first], curve))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of a tune binary")
    default = ["tune", "optuna_careful", "optuna_tpe_hyperband"]
    parser.add_argument("--tuners", nargs="+", default=default, choices=list(tuners.makers("", [])))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="passed on to tune")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--curves", type=Path, help="a folder of recorded curves, to use beside the landscapes")
    parser.add_argument("--groups", nargs="+", help="only these groups of tasks, such as live_rl")
    parser.add_argument("--family", default="smooth", help="another name draws other landscapes")
    parser.add_argument("--results", type=Path, help="a JSON file that keeps results; those in it are not remeasured")
    arguments = parser.parse_args()

    problems = [*live.load(), *tasks.load(arguments.curves, arguments.family)]
    problems = [task for task in problems if not arguments.groups or task.group in arguments.groups]
    makers = tuners.makers(arguments.program, arguments.set)
    stored = arguments.results
    results: dict[str, dict[str, Result]] = json.loads(stored.read_text()) if stored and stored.exists() else {}
    for label in arguments.tuners:
        for task in problems:
            if task.name not in results.setdefault(label, {}):
                results[label][task.name] = measure(task, makers[label], arguments.repeats)
                if stored:
                    stored.write_text(json.dumps(results) + "\n")
    groups = sorted({task.group for task in problems})
    for group in [*groups, "all"] if len(groups) > 1 else groups:
        names = [task.name for task in problems if group in (task.group, "all")]
        print_group(group, names, results, first=arguments.tuners[0])


if __name__ == "__main__":
    main()
