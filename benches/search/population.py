"""Population-based training beside Syne Tune's and beside a search, by the final model's return on fresh episodes.

    unshare -n python benches/search/population.py target/release/tune --repeats 40

It needs `syne-tune`. `tune` runs real studies of `resumable.c`, and Syne Tune's own scheduler steers the same program,
with its workers in lockstep. Training is counted in whole runs. Each repeat prints the table so far.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from syne_tune import config_space
from syne_tune.backend.trial_status import Trial
from syne_tune.optimizer.schedulers.pbt import PopulationBasedTraining

HERE = Path(__file__).parent
TASKS = ["ppo_cartpole", "ppo_pendulum"]
REPORTS, INTERVALS, POPULATION = 20, 10, 8
# With its pruning, a search of this many trials trains about as much as the population.
SEARCH_TRIALS = 12
TUNE_KINDS = {"uniform": "uniform", "loguniform": "log_uniform", "int": "int", "logint": "log_int"}
SYNE_KINDS = {"uniform": "uniform", "loguniform": "loguniform", "int": "randint", "logint": "lograndint"}


@dataclass
class Outcome:
    fresh_return: float
    training: float


@dataclass
class Bench:
    """One repeat of one task."""

    tune: Path
    program: Path
    task: dict[str, Any]
    seed: int

    def learner(self, verb: str, folder: Path, *more: object) -> float:
        """The last number that the program prints."""
        words = [self.program, verb, self.task["problem"], folder, *more]
        return float(subprocess.check_output([str(word) for word in words]).split()[-1])

    def study(self, folder: Path, settings: str) -> Outcome:
        problem, length, space = self.task["problem"], self.task["length"], self.task["space"]
        values = " ".join(f"{{{name}}}" for name in space)
        arguments = f"train {problem} {{tune.dir}} {{tune.seed}} {length} {{tune.stop_step}} {values}"
        lines = [
            f'command = "{self.program} {arguments}"',
            f"study_seed = {self.seed}",
            "direction = 'maximize'",
            r"metric.pattern = 'step (?<step>\d+) return (?<reward>\S+)'",
            "resources = { gpus = 'none', parallel = 1 }",
            "run.checkpoints = true",
            *(
                f"space.{name}.{TUNE_KINDS[axis['type']]} = [{axis['low']}, {axis['high']}]"
                for name, axis in space.items()
            ),
            settings,
        ]
        (folder / "study.toml").write_text("\n".join(lines))
        subprocess.run([self.tune, "study.toml"], cwd=folder, check=True, capture_output=True)
        export = subprocess.check_output([self.tune, "export", "study.toml", "--format", "json"], cwd=folder)
        steps = 0
        for trial in json.loads(export)["trials"]:
            inherited = trial["parent"]["step"] if trial["parent"] else 0
            steps += sum(run["reports"][-1][0] - inherited for run in trial["runs"])
        return Outcome(self.learner("judge", folder / "study.tune/best"), steps / length)

    def population(self, folder: Path, size: int) -> Outcome:
        return self.study(folder, f"mode = 'pbt'\npbt = {{ population = {size}, max_step = {self.task['length']} }}")

    def search(self, folder: Path) -> Outcome:
        return self.study(folder, f"trials = {SEARCH_TRIALS}\npruner.max_step = {self.task['length']}")

    def syne_tune(self, folder: Path) -> Outcome:
        length, space = self.task["length"], self.task["space"]
        scheduler = PopulationBasedTraining(
            {
                name: getattr(config_space, SYNE_KINDS[axis["type"]])(axis["low"], axis["high"])
                for name, axis in space.items()
            },
            metric="return",
            time_attr="report",
            max_t=REPORTS,
            do_minimize=False,
            random_seed=self.seed,
            population_size=POPULATION,
            perturbation_interval=REPORTS // INTERVALS,
        )
        reached: list[int] = []

        def start() -> Trial:
            suggestion, number = scheduler.suggest(), len(reached)
            parent = suggestion.checkpoint_trial_id
            reached.append(0 if parent is None else reached[parent])
            if parent is None:
                (folder / str(number)).mkdir()
            else:
                shutil.copytree(folder / str(parent), folder / str(number))
            trial = Trial(number, suggestion.config, datetime.now())
            scheduler.on_trial_add(trial)
            return trial

        running = [start() for _ in range(POPULATION)]
        finals: dict[int, float] = {}
        reports = 0
        while running:
            trial = running.pop(0)
            number = trial.trial_id
            reached[number] += 1
            reports += 1
            stop, values = reached[number] * length // REPORTS, [trial.config[name] for name in space]
            score = self.learner("train", folder / str(number), 1000 * self.seed + number, length, stop, *values)
            decision = scheduler.on_trial_result(trial, {"return": score, "report": reached[number]})
            if reached[number] == REPORTS:
                finals[number] = score
            else:
                running.append(trial if decision == "CONTINUE" else start())
        best = max(finals, key=finals.__getitem__)
        return Outcome(self.learner("judge", folder / str(best)), reports / REPORTS)


def print_table(outcomes: dict[tuple[str, str], list[Outcome]]) -> None:
    print(f"\n{'task':14}{'method':16}{'repeats':>8}{'training':>9}{'return':>8}{'s.e.':>6}{'s.d.':>6}")
    for (task, method), found in outcomes.items():
        returns = [outcome.fresh_return for outcome in found]
        training, spread = statistics.mean(outcome.training for outcome in found), statistics.stdev(returns)
        numbers = f"{statistics.mean(returns):8.0f}{spread / len(found) ** 0.5:6.0f}{spread:6.0f}"
        print(f"{task:14}{method:16}{len(found):8}{training:9.1f}{numbers}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tune", type=Path)
    parser.add_argument("--repeats", type=int, default=20)
    args = parser.parse_args()
    tasks = json.loads((HERE / "learners/tasks.json").read_text())
    methods = {
        "tune pbt": lambda bench, folder: bench.population(folder, POPULATION),
        "tune pbt, half": lambda bench, folder: bench.population(folder, POPULATION // 2),
        "Syne Tune pbt": Bench.syne_tune,
        "tune search": Bench.search,
    }
    outcomes: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as programs:
        program = Path(programs, "resumable")
        flags = ["-O3", "-march=native", "-ffast-math"]
        subprocess.run(["cc", *flags, "-o", program, HERE / "resumable.c", "-lm"], check=True)
        for seed in range(args.repeats):
            for name in TASKS:
                for method, train in methods.items():
                    with tempfile.TemporaryDirectory() as folder:
                        bench = Bench(args.tune.resolve(), program, tasks[name], seed)
                        outcomes[name, method].append(train(bench, Path(folder)))
            if seed > 0:
                print_table(outcomes)


if __name__ == "__main__":
    main()
