"""Tuning problems with a known answer. Higher rewards are better, and steps count from 1."""

import csv
import gzip
import json
import math
import zlib
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

WORST_REGRET = 2.0
# The axes and the noise of each smooth landscape.
SHAPES = [(3, 0.02), (4, 0.15), (6, 0.02), (6, 0.15), (9, 0.02), (12, 0.08)]

Axis = dict[str, Any]
Params = dict[str, Any]
Point = NDArray[np.float64]
Training = tuple[list[float], float]
"""One run's rewards, and its cost per step, which is 1 on average."""


def position(axis: Axis, value: float) -> float:
    if axis["type"] == "choice":
        return float(axis["values"].index(value) + 0.5) / len(axis["values"])
    low, high = float(axis["low"]), float(axis["high"])
    if axis["type"] == "int":
        return (value - low + 0.5) / (high - low + 1)
    if axis["type"].startswith("log"):
        return math.log(value / low) / math.log(high / low)
    return (value - low) / (high - low)


class Task(ABC):
    name: str
    group: str
    space: dict[str, Axis]
    steps: int
    best: float
    median: float
    settings: tuple[str, ...] = ()
    """Keys of the study file, as `--set` takes them."""

    @abstractmethod
    def truth(self, params: Params) -> float:
        """The final reward's mean over seeds."""

    @abstractmethod
    def train(self, params: Params, rng: np.random.Generator) -> Training: ...

    def metrics(self, params: Params) -> dict[str, float]:
        """They go with every report. To Optuna each is a constraint, which holds at zero or less."""
        return {}

    def point(self, params: Params) -> Point:
        return np.array([position(axis, params[name]) for name, axis in self.space.items()])

    def regret(self, params: Params) -> float:
        """0 for the best configuration, 1 for the median one."""
        return min((self.best - self.truth(params)) / (self.best - self.median), WORST_REGRET)


class Table(Task):
    """Recorded curves. A proposal gets the nearest recorded configuration, on one of its seeds."""

    def __init__(self, folder: Path) -> None:
        about = json.loads((folder / "task.json").read_text())
        self.name, self.group = about["name"], about["kind"]
        self.space, self.steps = about["space"], len(about["steps"])
        sign = 1 if about["direction"] == "maximize" else -1
        runs: dict[tuple[float, ...], list[Training]] = {}
        with gzip.open(folder / "curves.csv.gz", "rt") as text:
            for row in csv.DictReader(text):
                curve = [sign * float(row[f"v{step}"]) for step in range(self.steps)]
                values = tuple(float(row[name]) for name in self.space)
                runs.setdefault(values, []).append((curve, float(row["seconds_per_step"])))
        self.runs = list(runs.values())
        self.points = np.array([self.point(dict(zip(self.space, values, strict=True))) for values in runs])
        self.finals = np.array([np.mean([curve[-1] for curve, _ in seeds]) for seeds in self.runs])
        self.best, self.median = float(self.finals.max()), float(np.median(self.finals))
        self.mean_cost = float(np.mean([cost for seeds in self.runs for _, cost in seeds]))

    def nearest(self, params: Params) -> int:
        return int(((self.points - self.point(params)) ** 2).sum(1).argmin())

    def truth(self, params: Params) -> float:
        return float(self.finals[self.nearest(params)])

    def train(self, params: Params, rng: np.random.Generator) -> Training:
        seeds = self.runs[self.nearest(params)]
        curve, cost = seeds[int(rng.integers(len(seeds)))]
        return curve, cost / self.mean_cost


class Smooth(Task):
    """A synthetic landscape of three hills, in which a few axes matter most and some settings start slowly.

    Tables hold few configurations, so they cannot reward a sampler for refining a good one. These do.
    """

    group, steps, best = "smooth", 20, 1.0

    def __init__(self, name: str, axes: int, noise: float) -> None:
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        self.name, self.noise = name, noise
        self.space = {f"x{index}": {"type": "uniform", "low": 0.0, "high": 1.0} for index in range(axes)}
        self.heights = np.array([1.0, 0.8, 0.6])
        self.centres = rng.uniform(0.1, 0.9, (3, axes))
        self.sharpness = rng.permutation(12 * 0.65 ** np.arange(axes)) * rng.uniform(0.6, 1.4, (3, axes))
        self.median = float(np.median([self.height(point) for point in rng.random((4000, axes))]))

    def height(self, point: Point) -> float:
        return float((self.heights * np.exp(-(self.sharpness * (point - self.centres) ** 2).sum(1))).max())

    def truth(self, params: Params) -> float:
        return self.height(self.point(params))

    def train(self, params: Params, rng: np.random.Generator) -> Training:
        point = self.point(params)
        rise = 1 - np.exp(-np.arange(1, self.steps + 1) / (2 * 6 ** point[0]))
        level = self.height(point) * (1 + self.noise * rng.standard_normal())
        return (level * rise / rise[-1] + self.noise / 2 * rng.standard_normal(self.steps)).tolist(), 1.0


def load(curves: Path | None, family: str) -> list[Task]:
    """Every table under `curves`, and six smooth landscapes drawn from the name `family`."""
    tables = [Table(path.parent) for path in sorted(curves.glob("*/task.json"))] if curves else []
    if curves and not tables:
        raise SystemExit(f"no folder in {curves} has a task.json; docs/performance.md gives the format")
    return [*tables, *(Smooth(f"{family}_{axes}d_{noise}", axes, noise) for axes, noise in SHAPES)]
