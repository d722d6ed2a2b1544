"""What `optimize` and `load` cost, beside Optuna in the same run. See docs/performance.md."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
CLIENT = HERE.parents[1] / "python-client"
CLASSIFIER_STUDY = f"""
command = "{sys.executable} -m tune_client classifier:classify"
trials = 30
seeds.count = 1
resources = {{ gpus = "none", parallel = 1 }}
env.PYTHONPATH = "{HERE}"

[space]
classifier = ["svc", "forest"]
c = {{ log_uniform = [1e-10, 1e10], when = {{ classifier = "svc" }} }}
depth = {{ log_int = [2, 32], when = {{ classifier = "forest" }} }}
"""


@dataclass
class Cost:
    wall: float
    # User and system seconds, of all processes.
    cpu: float


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def cost_of(action: Callable[[], object]) -> Cost:
    began, used = time.perf_counter(), cpu_seconds()
    action()
    return Cost(time.perf_counter() - began, cpu_seconds() - used)


def median_costs(actions: dict[str, Callable[[], object]], repeats: int) -> dict[str, Cost]:
    """The actions take turns, so that a change in the machine's load reaches them all."""
    rounds = [{name: cost_of(action) for name, action in actions.items()} for _ in range(repeats)]
    return {
        name: Cost(median(costs[name].wall for costs in rounds), median(costs[name].cpu for costs in rounds))
        for name in actions
    }


def study(work: str, tuner: str, trials: int, parallel: int) -> Callable[[], object]:
    command = [sys.executable, str(HERE / "objectives.py"), work, tuner, str(trials), str(parallel)]
    return lambda: subprocess.run(command, check=True)


def show(title: str, costs: dict[str, Cost]) -> None:
    print(f"\n{title:44}{'wall':>9}{'CPU':>9}   tune's share of each")
    ours = costs["tune"]
    for name, cost in costs.items():
        shares = "" if cost is ours else f"{ours.wall / cost.wall:9.2f}{ours.cpu / cost.cpu:7.2f}"
        print(f"  {name:42}{cost.wall:8.2f}s{cost.cpu:8.2f}s{shares}", flush=True)


def short_trials(repeats: int) -> None:
    for work in ("computing", "waiting"):
        sides = {
            "tune": study(work, "tune", 200, 2),
            "Optuna": study(work, "optuna", 200, 1),
            "Optuna, 2 threads": study(work, "optuna", 200, 2),
        }
        show(f"200 trials, each {work} for 30 ms", median_costs(sides, repeats))


def scikit_learn(repeats: int) -> None:
    """`optimize` imports the library twice, in its caller and in the worker, and a study file once."""
    Path("classifier.toml").write_text(CLASSIFIER_STUDY)
    sides = {
        "optimize": study("sklearn", "tune", 30, 1),
        "file": lambda: subprocess.run(
            [os.environ["TUNE_BINARY"], "classifier.toml", "--fresh"], capture_output=True, check=True
        ),
        "Optuna": study("sklearn", "optuna", 30, 1),
    }
    costs = median_costs(sides, repeats)
    for form in ("optimize", "file"):
        show(f"scikit-learn, 30 trials in turn, by {form}", {"tune": costs[form], "Optuna": costs["Optuna"]})


def one_trial(repeats: int) -> None:
    """The difference between two lengths leaves out the start."""
    few, many = 20, 220
    print(f"\n{'Added to one trial':44}{'wall':>9}{'CPU':>9}")
    for tuner in ("tune", "optuna"):
        costs = median_costs({str(trials): study("nothing", tuner, trials, 1) for trials in (few, many)}, repeats)
        short, long = costs.values()
        wall, cpu = (1e3 * seconds / (many - few) for seconds in (long.wall - short.wall, long.cpu - short.cpu))
        print(f"  {tuner:42}{wall:7.1f}ms{cpu:7.1f}ms", flush=True)


def loading(repeats: int, trials: int = 10_000) -> None:
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalStorage

    from tune_client import load, optimize

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    binary = os.environ["TUNE_BINARY"]
    space = {"x": {"uniform": [0, 1]}, "y": {"log_uniform": [1e-4, 1]}, "n": {"int": [1, 64]}}
    optimize(
        [binary, "report", "{x}", "1"],
        space,
        trials=trials,
        args={"style": "none"},
        sampler={"kind": "random"},
        resources={"gpus": "none"},
        dir="large.tune",
        progress=False,
    )
    with open("large.log", "w") as journal:
        subprocess.run([binary, "export", "large.tune", "--format=optuna"], stdout=journal, check=True)

    def from_journal() -> object:
        storage = JournalStorage(JournalFileBackend("large.log"))
        return optuna.load_study(study_name=None, storage=storage).trials_dataframe()

    # This also keeps the import of pandas out of both sides' times.
    assert len(load("large.tune").trials()) == trials
    sides = {"tune": lambda: load("large.tune").trials(), "Optuna, from its journal": from_journal}
    show(f"A data frame of {trials:,} trials", median_costs(sides, repeats))


PARTS: dict[str, Callable[[int], None]] = {
    "short": short_trials,
    "sklearn": scikit_learn,
    "trial": one_trial,
    "load": loading,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tune", type=Path, help="a release build")
    parser.add_argument("--only", action="append", choices=PARTS, help="measure this part alone")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    sys.path.insert(0, str(CLIENT))
    os.environ.update(TUNE_BINARY=str(args.tune.resolve()), PYTHONPATH=str(CLIENT))
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in args.only or PARTS:
            PARTS[name](args.repeats)


if __name__ == "__main__":
    main()
