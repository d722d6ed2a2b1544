"""One study in one process: `objectives.py WORK TUNER TRIALS PARALLEL`.

Each side imports only what it needs, and runs with its default sampler.
"""

import sys
import time
from typing import Any

work, tuner, trials, parallel = sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
COMPUTING_SECONDS = 0.03

if work == "sklearn":
    from classifier import classify


def bowl(x: float, y: float, n: int) -> float:
    if work == "computing":
        # Python's own work, for which threads have to take turns.
        until = time.thread_time() + COMPUTING_SECONDS
        while time.thread_time() < until:
            sum(range(1000))
    elif work == "waiting":
        # This stands for a library that releases the interpreter's lock.
        time.sleep(COMPUTING_SECONDS)
    return -((x - 0.3) ** 2) - (y - 0.1) ** 2 - ((n - 20) / 64) ** 2


def with_tune() -> None:
    from tune_client import optimize

    keys: dict[str, Any] = {"trials": trials, "resources": {"gpus": "none", "parallel": parallel}, "progress": False}
    # One run for each trial, so that both sides call the function equally often.
    keys.update(seeds={"count": 1}, fresh=True, dir="bench.tune")
    if work == "sklearn":
        space = {
            "classifier": ["svc", "forest"],
            "c": {"log_uniform": [1e-10, 1e10], "when": {"classifier": "svc"}},
            "depth": {"log_int": [2, 32], "when": {"classifier": "forest"}},
        }
        optimize(classify, space, **keys)
    else:
        optimize(bowl, {"x": {"uniform": [0, 1]}, "y": {"log_uniform": [1e-4, 1]}, "n": {"int": [1, 64]}}, **keys)


def with_optuna() -> None:
    import optuna

    def objective(trial: optuna.Trial) -> float:
        if work != "sklearn":
            x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 1e-4, 1, log=True)
            return bowl(x, y, trial.suggest_int("n", 1, 64))
        if trial.suggest_categorical("classifier", ["svc", "forest"]) == "svc":
            return classify("svc", c=trial.suggest_float("c", 1e-10, 1e10, log=True))
        return classify("forest", depth=trial.suggest_int("depth", 2, 32, log=True))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    optuna.create_study(direction="maximize").optimize(objective, n_trials=trials, n_jobs=parallel)


{"tune": with_tune, "optuna": with_optuna}[tuner]()
