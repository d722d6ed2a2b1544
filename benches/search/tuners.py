"""Tuners behind one interface: `start` a run, `report` its steps, ask for the `best` parameters so far."""

import atexit
import functools
import json
import select
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import optuna
from tasks import Axis, Params, Task

WORKERS = 4
PATIENCE = 60
FORMS = {"uniform": "uniform", "loguniform": "log_uniform", "int": "int", "logint": "log_int"}


class Tuner(Protocol):
    def start(self) -> Params: ...

    def report(self, run: int, step: int, reward: float) -> bool:
        """Whether the run goes on."""

    def best(self) -> Params | None: ...

    def close(self) -> None: ...


Maker = Callable[[Task, int], Tuner]
"""Makes a tuner for a task, from a seed."""


def first_rung(task: Task) -> int:
    """Where successive halving and Hyperband first judge, in every tuner."""
    return max(1, task.steps // 10)


@functools.cache
def stand_in() -> Path:
    program = Path(tempfile.mkdtemp()) / "stand_in"
    atexit.register(shutil.rmtree, program.parent)
    subprocess.run(["cc", "-O1", Path(__file__).with_name("stand_in.c"), "-o", program], check=True)
    return program


def space_entry(axis: Axis) -> str:
    if axis["type"] == "choice":
        return f"{{ choice = {axis['values']} }}"
    return f"{{ {FORMS[axis['type']]} = [{axis['low']}, {axis['high']}] }}"


class Tune:
    """The real binary, with its real protocol. The benchmark reports on each run's behalf, in virtual-time order."""

    def __init__(self, task: Task, seed: int, program: str, pruner: str, settings: list[str]) -> None:
        self.program, self.task, self.steps = program, task, task.steps
        self.metrics: list[dict[str, float]] = []
        self.runs: list[tuple[BinaryIO, socket.socket, socket.socket]] = []
        self.folder = Path(tempfile.mkdtemp())
        self.study = self.folder / "study.toml"
        self.door = socket.socket(socket.AF_UNIX)
        self.door.bind(str(self.folder / "door"))
        self.door.listen(WORKERS)
        self.door.settimeout(PATIENCE)
        space = "".join(f'"{name}" = {space_entry(axis)}\n' for name, axis in task.space.items())
        self.study.write_text(
            f'command = ["{stand_in()}", "{self.folder}/door"]\ntrials = "unlimited"\nstudy_seed = {seed}\n'
            f'[space]\n{space}[resources]\ngpus = "none"\nparallel = {WORKERS}\n[pruner]\nmax_step = {task.steps}\n'
        )
        if pruner != "auto":
            rungs = [f"pruner.min_step={first_rung(task)}", "pruner.reduction_factor=2"]
            settings = ["sampler.kind=tpe", f"pruner.kind={pruner}", *rungs, *settings]
        overrides = [word for setting in (*task.settings, *settings) for word in ("--set", setting)]
        with open(self.folder / "output", "w") as log:
            self.process = subprocess.Popen([program, self.study, *overrides], stdout=log, stderr=log)

    def has_ended(self) -> bool:
        """Waits until a run starts or the study ends. No run may be under way."""
        while not select.select([self.door], [], [], 0.01)[0]:
            if self.process.poll() is not None:
                return True
        return False

    def start(self) -> Params:
        try:
            life, _ = self.door.accept()
        except TimeoutError:
            raise SystemExit(f"tune left a slot empty: {(self.folder / 'output').read_text()[-400:]}") from None
        with life.makefile() as text:
            address, path = text.readline().rstrip("\n").split("\t")
        link = socket.socket(socket.AF_UNIX)
        link.settimeout(PATIENCE)
        link.connect(address)
        self.runs.append((link.makefile("rb"), link, life))
        params = dict(json.loads(Path(path).read_text()))
        self.metrics.append(self.task.metrics(params))
        return params

    def report(self, run: int, step: int, reward: float) -> bool:
        replies, link, _ = self.runs[run]
        metrics = {"metrics": self.metrics[run]} if self.metrics[run] else {}
        link.sendall(json.dumps({"type": "report", "reward": reward, "step": step, **metrics}).encode() + b"\n")
        goes_on: bool = json.loads(replies.readline())["decision"] == "continue"
        if not goes_on or step == self.steps:
            for end in self.runs[run]:
                end.close()
        return goes_on

    def export(self) -> dict[str, Any]:
        return dict(json.loads(subprocess.check_output([self.program, "export", self.study, "--format", "json"])))

    def best(self) -> Params | None:
        """What `tune` recommends now, which need not have run yet."""
        study = self.export()
        if study["recommended"]:
            return dict(study["recommended"]["params"])
        return next((trial["params"] for trial in study["trials"] if trial["id"] == study["best"]), None)

    def close(self) -> None:
        self.process.terminate()
        self.door.close()
        for run in self.runs:
            for end in run:
                end.close()
        self.process.wait(PATIENCE)
        shutil.rmtree(self.folder)


def distribution(axis: Axis) -> optuna.distributions.BaseDistribution:
    if axis["type"] == "choice":
        return optuna.distributions.CategoricalDistribution(axis["values"])
    kind = optuna.distributions.IntDistribution if "int" in axis["type"] else optuna.distributions.FloatDistribution
    return kind(axis["low"], axis["high"], log="log" in axis["type"])


class Optuna:
    """TPE under a pruner, or random search under none. It recommends its `best_trial`."""

    def __init__(self, task: Task, seed: int, pruner: str) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.task, self.steps = task, task.steps
        self.space = {name: distribution(axis) for name, axis in task.space.items()}
        self.trials: list[optuna.Trial] = []
        pruners = {
            "none": optuna.pruners.NopPruner(),
            "hyperband": optuna.pruners.HyperbandPruner(first_rung(task), task.steps, 2),
            "asha": optuna.pruners.SuccessiveHalvingPruner(first_rung(task), 2),
        }
        sampler = (optuna.samplers.RandomSampler if pruner == "none" else optuna.samplers.TPESampler)(seed=seed)
        self.study = optuna.create_study(
            study_name=f"s{seed}", direction="maximize", sampler=sampler, pruner=pruners[pruner]
        )

    def start(self) -> Params:
        self.trials.append(self.study.ask(self.space))
        for name, value in self.task.metrics(self.trials[-1].params).items():
            self.trials[-1].set_constraint(name, value)
        return self.trials[-1].params

    def report(self, run: int, step: int, reward: float) -> bool:
        self.trials[run].report(reward, step)
        if step == self.steps:
            self.study.tell(run, reward)
        elif self.trials[run].should_prune():
            self.study.tell(run, state=optuna.trial.TrialState.PRUNED)
            return False
        return True

    def best(self) -> Params | None:
        completed = self.study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])
        has_best = any(all(value <= 0 for value in trial.constraints.values()) for trial in completed)
        return self.study.best_params if has_best else None

    def close(self) -> None:
        pass


class CarefulOptuna:
    """TPE and Hyperband, as a careful user runs them: the best three trials share the last quarter of the budget.

    They run on fresh seeds, and the best mean wins. Before that quarter it recommends as `Optuna` does.
    """

    FINALISTS = 3

    def __init__(self, task: Task, seed: int, budget: float = 40, workers: int = WORKERS) -> None:
        self.search, self.steps = Optuna(task, seed, "hyperband"), task.steps
        # The runs that are under way when the search ends have half of their training left, on average.
        self.search_budget = 0.75 * budget - (workers - 1) / 2
        self.spent = 0.0
        self.searched = 0
        self.finalists: list[optuna.trial.FrozenTrial] = []
        self.scores: list[list[float]] = []
        self.reruns = 0

    def start(self) -> Params:
        completed = self.search.study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])
        if not self.finalists and (self.spent < self.search_budget or len(completed) < self.FINALISTS):
            self.searched += 1
            return self.search.start()
        if not self.finalists:
            self.finalists = sorted(completed, key=lambda trial: -trial.values[0])[: self.FINALISTS]
            self.scores = [list(trial.values) for trial in self.finalists]
        self.reruns += 1
        return self.finalists[(self.reruns - 1) % self.FINALISTS].params

    def report(self, run: int, step: int, reward: float) -> bool:
        self.spent += 1 / self.steps
        if run < self.searched:
            return self.search.report(run, step, reward)
        if step == self.steps:
            self.scores[(run - self.searched) % self.FINALISTS].append(reward)
        return True

    def best(self) -> Params | None:
        if not self.finalists:
            return self.search.best()
        means = [sum(scores) / len(scores) for scores in self.scores]
        return self.finalists[means.index(max(means))].params

    def close(self) -> None:
        pass


def makers(program: str, settings: list[str]) -> dict[str, Maker]:
    tune = functools.partial(Tune, program=program, settings=settings)
    return {
        "tune": functools.partial(tune, pruner="auto"),
        "tune_one_seed": functools.partial(tune, pruner="auto", settings=["seeds.count=1", *settings]),
        "tune_tpe_hyperband": functools.partial(tune, pruner="hyperband"),
        "tune_tpe_asha": functools.partial(tune, pruner="asha"),
        "optuna_careful": CarefulOptuna,
        "optuna_tpe_hyperband": functools.partial(Optuna, pruner="hyperband"),
        "optuna_tpe_asha": functools.partial(Optuna, pruner="asha"),
        "random": functools.partial(Optuna, pruner="none"),
    }
