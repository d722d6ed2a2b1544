"""Real learners that train in milliseconds. Unlike tables, they answer any parameters and any seed."""

import ctypes
import functools
import json
import subprocess
import tempfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from tasks import Params, Task, Training

FOLDER = Path(__file__).with_name("learners")
TRUTH_SEEDS = {"live_rl": 16, "live_supervised": 4}


@functools.cache
def library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "-march=native", "-ffast-math", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, "-o", f"{folder}/learners.so", *sorted(FOLDER.glob("*.c")), "-lm"], check=True)
        return ctypes.CDLL(f"{folder}/learners.so")


class Live(Task):
    """One entry of `learners/tasks.json`. Its best and its median are estimates, so a regret can fall below 0."""

    steps = 20

    def __init__(self, name: str, entry: dict[str, Any]) -> None:
        self.name, self.group, self.space = name, entry["group"], entry["space"]
        self.best, self.median, self.length = entry["best"], entry["median"], entry["length"]
        self.learner = getattr(library(), entry["learner"])
        self.problem = ctypes.c_char.in_dll(library(), entry["problem"])
        self.fresh_scores = functools.cache(self._fresh_scores)

    def curve(self, values: tuple[float, ...], seed: int) -> list[float]:
        params, curve = (ctypes.c_double * len(values))(*values), (ctypes.c_double * self.steps)()
        self.learner(ctypes.byref(self.problem), self.length, params, ctypes.c_uint64(seed), curve)
        return list(curve)

    def values(self, params: Params) -> tuple[float, ...]:
        return tuple(params[name] for name in self.space)

    def _fresh_scores(self, values: tuple[float, ...], count: int) -> list[float]:
        # No study draws these seeds. Each configuration gets its own, so that their noise averages out.
        first = (1 + zlib.crc32(repr(values).encode())) << 32
        return [self.curve(values, first + index)[-1] for index in range(count)]

    def truth(self, params: Params) -> float:
        return float(np.mean(self.fresh_scores(self.values(params), TRUTH_SEEDS[self.group])))

    def train(self, params: Params, rng: np.random.Generator) -> Training:
        return self.curve(self.values(params), int(rng.integers(1 << 32))), 1.0


def load() -> list[Live]:
    return [Live(name, entry) for name, entry in json.loads((FOLDER / "tasks.json").read_text()).items()]
