#!/usr/bin/env python3
"""Measures what `warm_start` saves after a related study, and what it costs after an unrelated one."""

import argparse
import copy
import json
import shutil
import tempfile
import zlib
from pathlib import Path

import compare
import live
import numpy as np
import tasks
import tuners
from tasks import Axis, Params, Smooth, Task, Training

BUDGETS = [10, 20, 40]
KINDS = ["cold", "same", "sibling", "unrelated"]


def narrowed(axis: Axis, rng: np.random.Generator) -> Axis:
    """Four fifths of a range."""
    if axis["type"] == "choice":
        return axis
    start, low, high = rng.uniform(0, 0.2), axis["low"], axis["high"]
    ends = [
        low * (high / low) ** at if "log" in axis["type"] else low + (high - low) * at for at in (start, start + 0.8)
    ]
    low, high = [round(end) for end in ends] if "int" in axis["type"] else ends
    return {**axis, "low": low, "high": high}


class Restated(Task):
    """The same problem with other ranges, and with its rewards on another scale."""

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self.task, self.steps = task, task.steps
        self.space = {name: narrowed(axis, rng) for name, axis in task.space.items()}

    def truth(self, params: Params) -> float:
        return 100 * self.task.truth(params) - 7

    def train(self, params: Params, rng: np.random.Generator) -> Training:
        curve, cost = self.task.train(params, rng)
        return [100 * reward - 7 for reward in curve], cost


def sibling(task: Task, problems: list[Task], rng: np.random.Generator) -> Task | None:
    """Another problem with the same parameters, such as DQN on another game. A landscape's hills are moved."""
    if isinstance(task, Smooth):
        moved = copy.copy(task)
        moved.centres = task.centres + 0.05 * rng.standard_normal(task.centres.shape)
        return moved
    others = [other for other in problems if other is not task and set(other.space) == set(task.space)]
    return others[rng.integers(len(others))] if others else None


def unrelated(task: Task, rng: np.random.Generator) -> Task:
    """A random landscape over the same parameters."""
    landscape = Smooth(f"unrelated{rng.integers(1 << 32)}", len(task.space), 0.05)
    landscape.space = task.space
    return landscape


def earlier_study(task: Task, program: str, settings: list[str], seed: int, folder: Path) -> None:
    tuner = tuners.Tune(task, seed, program, "auto", settings)
    try:
        compare.play(task, tuner, seed, BUDGETS[-1:], rate=lambda _: 0.0)
        folder.mkdir(parents=True)
        shutil.copy(tuner.folder / "study.tune/journal.jsonl", folder)
    finally:
        tuner.close()


def measure(task: Task, problems: list[Task], kind: str, repeat: int, program: str, kept: Path) -> list[float] | None:
    """The regrets of one study, which has the same seeds for each kind of start."""
    seed = zlib.crc32(f"{task.name}{repeat}".encode()) >> 1
    settings: list[str] = []
    if kind != "cold":
        rng, folder = np.random.default_rng([seed, 2]), kept / f"{task.name}-{kind}-{repeat}.tune"
        old = {"same": Restated(task, rng), "sibling": sibling(task, problems, rng), "unrelated": unrelated(task, rng)}
        if (problem := old[kind]) is None:
            return None
        if not folder.exists():
            earlier_study(problem, program, settings, seed + 1, folder)
        settings = [*settings, f"warm_start={json.dumps([str(folder.resolve())])}"]
    tuner = tuners.Tune(task, seed, program, "auto", settings)
    try:
        return compare.play(task, tuner, seed, BUDGETS)
    finally:
        tuner.close()


def print_rows(title: str, by_kind: dict[str, dict[str, list[list[float]]]]) -> None:
    print(f"\n{title:18}" + "".join(f"B={budget}".rjust(14) for budget in BUDGETS) + "   cold, same tasks, B=40")
    for kind, by_task in by_kind.items():
        if by_task:
            regrets = np.array(list(by_task.values()))
            errors = np.linalg.norm(regrets.std(1), axis=0) / len(regrets) / max(regrets.shape[1] - 1, 1) ** 0.5
            cells = "".join(
                f"  {mean:.3f} ±{error:.3f}" for mean, error in zip(regrets.mean((0, 1)), errors, strict=True)
            )
            cold = np.mean([by_kind["cold"][name] for name in by_task], (0, 1))[-1] if "cold" in by_kind else np.nan
            print(f"  {kind:10}{len(by_task):3}   {cells}   {cold:.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of a tune binary")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--curves", type=Path, help="a folder of recorded curves, to use beside the landscapes")
    parser.add_argument("--groups", nargs="+", help="only these groups of tasks, such as live_rl")
    parser.add_argument("--kinds", nargs="+", default=KINDS, choices=KINDS)
    parser.add_argument("--family", default="smooth", help="another name draws other landscapes")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the earlier studies for the next measurement")
    arguments = parser.parse_args()

    problems = [*tasks.load(arguments.curves, arguments.family), *live.load()]
    problems = [task for task in problems if not arguments.groups or task.group in arguments.groups]
    everything: dict[str, dict[str, list[list[float]]]] = {kind: {} for kind in arguments.kinds}
    with tempfile.TemporaryDirectory() as scratch:
        kept = arguments.keep or Path(scratch)
        for group in dict.fromkeys(task.group for task in problems):
            members = [task for task in problems if task.group == group]
            for task in members:
                for kind in arguments.kinds:
                    for repeat in range(arguments.repeats):
                        if row := measure(task, members, kind, repeat, arguments.program, kept):
                            everything[kind].setdefault(task.name, []).append(row)
            names = {task.name for task in members}
            print_rows(group, {kind: {n: rows[n] for n in rows if n in names} for kind, rows in everything.items()})
    print_rows("all", everything)


if __name__ == "__main__":
    main()
