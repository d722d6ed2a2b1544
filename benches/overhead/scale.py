"""Opening a large study, whose cost should follow its trials and not its reports."""

import sys
from statistics import median

from bench import Bench, script, show


def measure(bench: Bench) -> None:
    for trials, reports in [(1000, 1000), (10_000, 10), (10_000, 1000)]:
        rules = [f"trials = {trials}", 'sampler.kind = "random"', f"pruner.max_step = {reports}"]
        # All rewards tie, so that every trial is judged at every rung and none is pruned.
        command = [sys.executable, "-S", *script("burst", reports)[1:]]
        study = bench.study(f"large-{trials}-{reports}", command, *rules)
        bench.seconds(bench.tune, study)
        for verb in ("run", "status"):
            what = f"`tune {verb}`, {trials} trials, {trials * reports} reports"
            show(what, median(bench.seconds(bench.tune, verb, study) for _ in range(5)) * 1e3, "ms")
            bench.seconds("/usr/bin/time", "-f", "%M", "-o", "peak", bench.tune, verb, study)
            show("", bench.take_numbers("peak")[0] / 1024, "MB")
