#!/usr/bin/env python3
"""Measures the search where a plane rules out half of the space: openly by `constraints`, or unseen by `require`."""

import argparse
import functools
import zlib

import compare
import numpy as np
import tasks
import tuners
from tasks import Params, Smooth, Training


class Halved(Smooth):
    """A plane through the centre cuts off the highest peak, so the best that is left often lies on the plane."""

    def __init__(self, name: str, axes: int, noise: float, group: str) -> None:
        super().__init__(name, axes, noise)
        rng = np.random.default_rng([zlib.crc32(name.encode()), 1])
        normal = rng.standard_normal(axes).round(3)
        self.normal = normal * np.sign(normal @ (self.centres[0] - 0.5))
        self.name, self.group = f"{group}_{name}", group
        plane = " + ".join(f"({weight}) * (x{axis} - 0.5)" for axis, weight in enumerate(self.normal))
        self.settings = (f'constraints=["{plane} <= 0"]' if group == "constraints" else 'metric.require=["cost <= 0"]',)
        # On each hill, the highest point on the allowed side.
        excess = np.maximum((self.centres - 0.5) @ self.normal, 0)
        self.best = float((self.heights * np.exp(-(excess**2) / (self.normal**2 / self.sharpness).sum(1))).max())
        allowed = [point for point in rng.random((4000, axes)) if self.normal @ (point - 0.5) <= 0]
        self.median = float(np.median([self.height(point) for point in allowed]))

    def cost(self, params: Params) -> float:
        return float(self.normal @ (self.point(params) - 0.5))

    def metrics(self, params: Params) -> dict[str, float]:
        return {"cost": self.cost(params)} if self.group == "require" else {}

    def train(self, params: Params, rng: np.random.Generator) -> Training:
        assert self.group == "require" or self.cost(params) < 1e-9, "a trial breaks the constraint"
        return super().train(params, rng)

    def regret(self, params: Params) -> float:
        assert self.cost(params) < 1e-9, "the winner lies on the wrong side"
        return super().regret(params)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of a tune binary")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--groups", nargs="+", default=["constraints", "require"])
    parser.add_argument("--family", default="smooth", help="another name draws other landscapes")
    parser.add_argument("--tuners", nargs="+", help="only these, such as tune_auto")
    arguments = parser.parse_args()

    tune = functools.partial(tuners.Tune, program=arguments.program, pruner="auto")
    makers: dict[str, tuners.Maker] = {
        f"tune_{kind}": functools.partial(tune, settings=[f"sampler.kind={kind}"]) for kind in ("auto", "tpe", "random")
    }
    makers["random_no_pruner"] = functools.partial(tune, settings=["sampler.kind=random", "pruner.kind=none"])
    for group in arguments.groups:
        # Optuna cannot be told of a constraint before it has tried a trial.
        peers: dict[str, tuners.Maker] = (
            {"optuna_tpe_hyperband": functools.partial(tuners.Optuna, pruner="hyperband")} if group == "require" else {}
        )
        problems = [Halved(f"{arguments.family}_{axes}d_{noise}", axes, noise, group) for axes, noise in tasks.SHAPES]
        results = {
            label: {task.name: compare.measure(task, make, arguments.repeats) for task in problems}
            for label, make in {**makers, **peers}.items()
            if label in (arguments.tuners or [label])
        }
        compare.print_group(group, [task.name for task in problems], results, first="tune_auto")


if __name__ == "__main__":
    main()
