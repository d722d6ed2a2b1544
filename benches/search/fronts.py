#!/usr/bin/env python3
"""Measures the hypervolume that `also` reaches on standard two-objective problems, beside Optuna's samplers."""

import argparse
import math
import zlib
from collections import deque
from collections.abc import Callable

import numpy as np
import optuna
import tuners
from tasks import Params, Point, Task, Training

Pair = tuple[float, float]


def zdt(shape: Callable[[float, float], float]) -> Callable[[Point], Pair]:
    """Zitzler, Deb and Thiele (2000). The front is where all but the first parameter are 0."""

    def objectives(x: Point) -> Pair:
        distance = 1 + 9 * x[1:].mean()
        return x[0], distance * shape(x[0], x[0] / distance)

    return objectives


def dtlz2(x: Point) -> Pair:
    radius = 1 + ((x[1:] - 0.5) ** 2).sum()
    return radius * math.cos(x[0] * math.pi / 2), radius * math.sin(x[0] * math.pi / 2)


def branin_currin(x: Point) -> Pair:
    a, b = 15 * x[0] - 5, 15 * x[1]
    branin = (b - 5.1 * (a / math.pi) ** 2 / 4 + 5 * a / math.pi - 6) ** 2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(a)
    ratio = np.polyval([2300, 1900, 2092, 60], x[0]) / np.polyval([100, 500, 4, 20], x[0])
    return branin + 10, float((1 - math.exp(-1 / max(2 * x[1], 1e-9))) * ratio)


def fonseca_fleming(x: Point) -> Pair:
    offset = len(x) ** -0.5
    return 1 - math.exp(-((x - offset) ** 2).sum()), 1 - math.exp(-((x + offset) ** 2).sum())


def kursawe(x: Point) -> Pair:
    return (-10 * np.exp(-0.2 * np.hypot(x[:-1], x[1:]))).sum(), (abs(x) ** 0.8 + 5 * np.sin(x**3)).sum()


class Problem(Task):
    """Both objectives are minimised. The first is the reward, and the second the metric `second`."""

    group, steps = "fronts", 1
    settings = ("direction=minimize", "pruner.kind=none", "metric.also.second=minimize")

    def __init__(self, name: str, objectives: Callable[[Point], Pair], axes: int, bounds: Pair, reference: Pair):
        self.name, self.objectives, self.reference = name, objectives, reference
        self.space = {f"x{axis}": {"type": "uniform", "low": bounds[0], "high": bounds[1]} for axis in range(axes)}

    def values(self, params: Params) -> Pair:
        first, second = self.objectives(np.array([params[name] for name in self.space]))
        return float(first), float(second)

    def truth(self, params: Params) -> float:
        return self.values(params)[0]

    def train(self, params: Params, rng: np.random.Generator) -> Training:
        return [self.truth(params)], 1.0

    def metrics(self, params: Params) -> dict[str, float]:
        return {"second": self.values(params)[1]}

    def hypervolume(self, points: list[Pair]) -> float:
        volume, (right, top) = 0.0, self.reference
        for first, second in sorted(points):
            if first < right and second < top:
                volume, top = volume + (right - first) * (top - second), second
        return volume


PROBLEMS = [
    Problem("zdt1", zdt(lambda _, ratio: 1 - ratio**0.5), 6, (0, 1), (1.1, 4)),
    Problem("zdt2", zdt(lambda _, ratio: 1 - ratio**2), 6, (0, 1), (1.1, 4)),
    Problem("zdt3", zdt(lambda x, ratio: 1 - ratio**0.5 - ratio * math.sin(10 * math.pi * x)), 6, (0, 1), (1.1, 4)),
    Problem("dtlz2", dtlz2, 6, (0, 1), (1.1, 1.1)),
    Problem("branin_currin", branin_currin, 2, (0, 1), (18, 6)),
    Problem("fonseca_fleming", fonseca_fleming, 3, (-4, 4), (1, 1)),
    Problem("kursawe", kursawe, 3, (-5, 5), (-10, 5)),
]

OPTUNA_SAMPLERS: dict[str, Callable[[int], optuna.samplers.BaseSampler]] = {
    "optuna_tpe": lambda seed: optuna.samplers.TPESampler(seed=seed),
    "optuna_nsga2": lambda seed: optuna.samplers.NSGAIISampler(seed=seed),
    # With its default population of 50, a hundred trials are only two generations.
    "optuna_nsga2_16": lambda seed: optuna.samplers.NSGAIISampler(population_size=16, seed=seed),
    "random": lambda seed: optuna.samplers.RandomSampler(seed=seed),
}
TUNE_SAMPLERS = {"tune": "auto", "tune_tpe": "tpe"}


def play(problem: Problem, trials: int, start: Callable[[], Params], end: Callable[[int, Pair], object]) -> float:
    """The workers' trials end in the order in which they began."""
    running: deque[Params] = deque()
    points: list[Pair] = []
    while len(points) < trials:
        while len(running) < tuners.WORKERS:
            running.append(start())
        points.append(problem.values(running.popleft()))
        end(len(points) - 1, points[-1])
    return problem.hypervolume(points)


def measure(problem: Problem, label: str, program: str, trials: int, seed: int) -> float:
    if label in OPTUNA_SAMPLERS:
        study = optuna.create_study(directions=["minimize"] * 2, sampler=OPTUNA_SAMPLERS[label](seed))
        space = {name: tuners.distribution(axis) for name, axis in problem.space.items()}
        return play(problem, trials, lambda: study.ask(space).params, study.tell)
    tuner = tuners.Tune(problem, seed, program, "auto", [f"sampler.kind={TUNE_SAMPLERS[label]}"])
    try:
        return play(problem, trials, tuner.start, lambda run, values: tuner.report(run, 1, values[0]))
    finally:
        tuner.close()


def main() -> None:
    labels = [*TUNE_SAMPLERS, *OPTUNA_SAMPLERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of a tune binary")
    parser.add_argument("--tuners", nargs="+", default=labels, choices=labels)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=20)
    arguments = parser.parse_args()

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    print(" " * 16 + "".join(label.rjust(18) for label in arguments.tuners))
    for problem in PROBLEMS:
        seeds = [zlib.crc32(f"{problem.name}{repeat}".encode()) >> 1 for repeat in range(arguments.repeats)]
        cells = []
        for label in arguments.tuners:
            volumes = [measure(problem, label, arguments.program, arguments.trials, seed) for seed in seeds]
            cells.append(f"{np.mean(volumes):.3f} ±{np.std(volumes) / max(len(seeds) - 1, 1) ** 0.5:.3f}".rjust(18))
        print(f"{problem.name:16}{''.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
