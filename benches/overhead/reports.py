"""What one report costs a training loop."""

import json
import subprocess
from statistics import mean, median

from bench import Bench, script, show

REPORTS = 30_000
RUNGS = 20
TIMED_RUNS = 50


def measure(bench: Bench) -> None:
    bench.seconds(*script("bare_socket", REPORTS))
    show("a bare Python round trip over a Unix socket, median", median(bench.take_numbers("times")), "us")
    # Optuna's cost grows with the reports of a trial, so its trials are kept short.
    bench.seconds(*script("optuna_study", 30, *script("timed_reports", "pipe", 100)))
    optuna = ("Optuna", median(bench.take_numbers("times")))
    show("Optuna in memory over a pipe, median", optuna[1], "us")

    study = bench.study("between", script("timed_reports", "between", REPORTS), "trials = 1", "pruner.max_step = 1e9")
    bench.seconds(bench.tune, study)
    times = bench.take_numbers("times")
    [trial] = json.loads(subprocess.check_output([bench.tune, "export", study], cwd=bench.folder))["trials"]
    show("report() between rungs, median", median(times), "us", optuna)
    show(f"report() between rungs, mean of {len(trial['runs'][0]['reports'])} stored", mean(times), "us", optuna)

    for finished in (10, 10_000):
        show(f"report() at a rung, {finished} trials finished, median", verdict(bench, finished), "us", optuna)


def verdict(bench: Bench, finished: int) -> float:
    """Every finished trial has a value at every rung, and every timed report is judged against them all."""
    rules = [
        'sampler.kind = "random"',
        f'pruner = {{ kind = "asha", min_step = 1, max_step = {2**RUNGS}, reduction_factor = 2 }}',
    ]
    name = f"verdicts-{finished}"
    filler = [str(bench.tune), "report", "{x}", str(2**RUNGS)]
    bench.seconds(bench.tune, bench.study(name, filler, f"trials = {finished}", *rules))
    timed = script("timed_reports", "rungs", RUNGS)
    study = bench.study(name, timed, f"trials = {finished + TIMED_RUNS}", *rules, parallel=1)
    bench.seconds(bench.tune, study, "--accept-changes")
    return median(bench.take_numbers("times"))
