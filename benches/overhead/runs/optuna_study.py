"""Optuna in memory, with a subprocess per trial that reports over a pipe: `optuna_study.py TRIALS COMMAND...`."""

import json
import os
import subprocess
import sys

import optuna


def objective(trial: optuna.Trial) -> float:
    trial.suggest_float("x", 0, 1)
    trial.suggest_float("y", 1e-4, 1, log=True)
    trial.suggest_int("n", 1, 64)
    reward, stop = 0.0, False
    environment = {**os.environ, "TUNE_TRIAL": str(trial.number)}
    with subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as run:
        assert run.stdin
        assert run.stdout
        for line in run.stdout:
            reward, step = json.loads(line)
            trial.report(reward, step)
            stop = trial.should_prune()
            run.stdin.write(b"prune\n" if stop else b"continue\n")
            run.stdin.flush()
    if stop:
        raise optuna.TrialPruned
    return reward


optuna.logging.set_verbosity(optuna.logging.ERROR)
study = optuna.create_study(direction="maximize", pruner=optuna.pruners.SuccessiveHalvingPruner(1, 2))
study.optimize(objective, n_trials=int(sys.argv[1]))
