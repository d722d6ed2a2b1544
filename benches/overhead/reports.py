"""What one report costs a training loop."""

import json
import subprocess
from statistics import mean, median

from bench import Bench, script, show

REPORTS = 30_000
RUNGS = 20
TURNS = 6
RUNS_A_TURN = 10


def measure(bench: Bench) -> None:
    bench.seconds(*script("bare_socket", REPORTS))
    show("a bare Python round trip over a Unix socket, median", median(bench.take_numbers("times")), "us")
    # Optuna's cost grows with the reports of a trial, so its trials are kept short.
    bench.seconds(*script("optuna_study", 30, *script("timed_reports", "optuna", "between", 100)))
    optuna = ("Optuna", median(bench.take_numbers("times")))
    show("Optuna in memory over a pipe, median", optuna[1], "us")

    timed = script("timed_reports", "tune", "between", REPORTS)
    study = bench.study("between", timed, "trials = 1", "pruner.max_step = 1e9")
    bench.seconds(bench.tune, study)
    times = bench.take_numbers("times")
    [trial] = json.loads(subprocess.check_output([bench.tune, "export", study], cwd=bench.folder))["trials"]
    show("report() between rungs, median", median(times), "us", optuna)
    show(f"report() between rungs, mean of {len(trial['runs'][0]['reports'])} stored", mean(times), "us", optuna)
    verdicts(bench)


def verdicts(bench: Bench) -> None:
    """Every finished trial has a value at every rung, and every timed report is judged against them all."""
    rules = [
        'sampler.kind = "random"',
        f'pruner = {{ kind = "asha", min_step = 1, max_step = {2**RUNGS}, reduction_factor = 2 }}',
    ]
    filler = [str(bench.tune), "report", "{x}", str(2**RUNGS)]
    timed = script("timed_reports", "tune", "rungs", RUNGS)
    ours: dict[int, list[float]] = {10: [], 10_000: []}
    for finished in ours:
        bench.seconds(bench.tune, bench.study(f"verdicts-{finished}", filler, f"trials = {finished}", *rules))
    theirs = []
    # In turns, so that a slow minute of the machine's falls on both.
    for turn in range(1, TURNS + 1):
        # Optuna's best case: it looks at every finished trial for each verdict.
        bench.seconds(*script("optuna_study", RUNS_A_TURN, *script("timed_reports", "optuna", "rungs", RUNGS)))
        theirs += bench.take_numbers("times")
        for finished, times in ours.items():
            total = f"trials = {finished + turn * RUNS_A_TURN}"
            study = bench.study(f"verdicts-{finished}", timed, total, *rules, parallel=1)
            bench.seconds(bench.tune, study, "--accept-changes")
            times += bench.take_numbers("times")
    optuna = ("Optuna at a rung", median(theirs))
    show(f"Optuna at a rung, under {RUNS_A_TURN} trials finished, median", optuna[1], "us")
    for finished, times in ours.items():
        show(f"report() at a rung, {finished} or more finished, median", median(times), "us", optuna)
