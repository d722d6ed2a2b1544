"""Opening a large study, whose cost should follow its runs and not its reports, and grow no faster than they do."""

import sys
from statistics import median

from bench import SPACE, Bench, script, show

GROWTH_SIZES = (2000, 20_000)


def growth(bench: Bench) -> None:
    """A cost that is linear in the study grows at most tenfold between the two sizes, and a quadratic one far more."""
    smaller: dict[tuple[str, str], float] = {}
    for size in GROWTH_SIZES:
        grid = ['mode = "grid"']
        shapes = {
            "seeds": (SPACE, ["trials = 1", f"seeds.count = {size}"]),
            "points": (f"space.x = {{ uniform = [0, 1], points = {size} }}", grid),
            "choices": (f"space.x = {list(range(size, 0, -1))}", grid),
        }
        for shape, (space, rules) in shapes.items():
            # `echo` starts much sooner than Python, and the run's number gives each run a score of its own.
            reading = "metric.pattern = '(?<reward>.+)'"
            study = bench.study(f"{shape}-{size}", ["echo", "{tune.run}"], reading, *rules, space=space)
            bench.seconds(bench.tune, study)
            for verb in ("run", "status", "best"):
                cost = median(bench.cpu_time(bench.tune, verb, study) for _ in range(5)) * 1e3
                base = smaller.setdefault((shape, verb), cost)
                peer = (f"at {GROWTH_SIZES[0]}", base) if size != GROWTH_SIZES[0] else None
                show(f"`tune {verb}`, finished, {size} {shape}", cost, "ms CPU", peer)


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
