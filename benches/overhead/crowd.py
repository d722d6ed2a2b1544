"""Many runs reporting as fast as they can."""

import time
from statistics import median

from bench import Bench, children, megabytes, script, show, wait_until

RUNS = 256
SECONDS = 10


def measure(bench: Bench) -> None:
    tune = bench.start(bench.tune, bench.study("crowd", script("flood", SECONDS), f"trials = {RUNS}", parallel=RUNS))
    wait_until(lambda: len(list(bench.folder.glob("ready-*"))) == RUNS)
    [agent] = children(tune.pid)
    (bench.folder / "go").write_text(str(time.time()))
    time.sleep(SECONDS / 3)
    early = megabytes(tune.pid) + megabytes(agent)
    time.sleep(SECONDS * 0.6)
    show(
        "coordinator and agent, peak memory",
        megabytes(tune.pid) + megabytes(agent),
        "MB",
        ("a third of the way", early),
    )
    tune.wait()
    counts = bench.take_numbers("counts")
    show(f"reports from {len(counts)} runs", sum(counts) / SECONDS, "a second")
    show("the run with the fewest", min(counts), "reports", ("the median run", median(counts)))
