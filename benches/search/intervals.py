#!/usr/bin/env python3
"""Measures how often the interval of an `estimate` holds a trial's true mean, on the live learners."""

import argparse
import zlib
from collections import defaultdict

import compare
import live
import numpy as np
import tuners


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of a tune binary")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--first", type=int, default=0, help="the first repeat's number, which seeds its study")
    parser.add_argument("--seeds", type=int, default=32, help="how many fresh seeds give a true mean")
    parser.add_argument("--group", default="live_rl", choices=list(live.TRUTH_SEEDS))
    arguments = parser.parse_args()

    held: dict[str, list[bool]] = defaultdict(list)
    for task in (task for task in live.load() if task.group == arguments.group):
        for repeat in range(arguments.first, arguments.first + arguments.repeats):
            seed = zlib.crc32(f"{task.name}{repeat}".encode()) >> 1
            tuner = tuners.Tune(task, seed, arguments.program, pruner="auto", settings=[])
            try:
                compare.play(task, tuner, seed, compare.BUDGETS[-1:])
                study = tuner.export()
            finally:
                tuner.close()
            estimated = [trial for trial in study["trials"] if trial["estimate"]]
            drawn = estimated[np.random.default_rng(seed).integers(len(estimated))]
            for label, trial in {"the winner": study["trials"][study["best"]], "a random trial": drawn}.items():
                truth = np.mean(task.fresh_scores(task.values(trial["params"]), arguments.seeds))
                low, high = trial["estimate"]["interval"]
                held[label].append(bool(low <= truth <= high))
    for label, outcomes in held.items():
        print(f"{label}: {sum(outcomes)} of {len(outcomes)} intervals held the true mean, {np.mean(outcomes):.0%}")


if __name__ == "__main__":
    main()
