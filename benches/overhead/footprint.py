"""Memory at the end of a small study, and the CPU used while runs are silent."""

import time

from bench import Bench, children, cpu_seconds, megabytes, script, show, wait_until

QUIET_SECONDS = 20


def measure(bench: Bench) -> None:
    command = script("then_silent", 100)
    silent = bench.folder / "silent"

    peer = bench.start(*script("optuna_study", 100, *command))
    wait_until(silent.exists)
    optuna = megabytes(peer.pid)
    silent.unlink()
    peer.wait()
    show("Optuna's peak memory, 100 trials", optuna, "MB")

    tune = bench.start(bench.tune, bench.study("small", command, "trials = 100", "pruner.max_step = 10"))
    wait_until(silent.exists)
    time.sleep(2)
    [agent] = children(tune.pid)
    show("coordinator and agent, peak memory", megabytes(tune.pid) + megabytes(agent), "MB", ("Optuna", optuna))
    show("each supervisor, memory of its own", max(megabytes(pid, "RssAnon") for pid in children(agent)), "MB")
    everyone = [tune.pid, agent, *children(agent)]
    before = sum(map(cpu_seconds, everyone))
    time.sleep(QUIET_SECONDS)
    show(
        "all of them while runs are silent", (sum(map(cpu_seconds, everyone)) - before) / QUIET_SECONDS * 100, "% core"
    )
    silent.unlink()
    tune.wait()
