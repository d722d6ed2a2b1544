"""Studies of one script, and copies of the examples, for the tests of how scripts connect."""

import shutil
import sys
import textwrap
from pathlib import Path

from harness import REPOSITORY


def falling_study(project, script, *, trials=2, rung=10, max_step=30, launcher=None, extra=""):
    """Runs `script` for one trial after another, each with a lower `--level`, so all but the first lose at the rung."""
    project.write("train.py", script)
    starts = "".join(f"[[start]]\nlevel = {trials - trial}\n" for trial in range(trials))
    project.write(
        "study.toml",
        f'command = "{launcher or sys.executable} train.py"\ntrials = {trials}\n'
        f"[space]\nlevel = {{ int = [0, 100] }}\n{starts}"
        f'[pruner]\nkind = "asha"\nmin_step = {rung}\nmax_step = {max_step}\n'
        f"[resources]\nparallel = 1\n{textwrap.dedent(extra)}",
    )


def finished_runs(project, *arguments):
    """Runs the study to its end, checks that it leaves no process behind, and returns its runs."""
    project.tune("study.toml", *arguments)
    assert project.processes() == {}
    return project.runs()


def states(runs):
    return [run["state"] for run in runs]


def steps(run):
    return [report[0] for report in run["reports"]]


def log_of(project, trial):
    return project.tune("logs", "study.toml", trial).stdout


def copy_example(project, name):
    """Its `python` is the interpreter that runs the tests."""
    ignored = shutil.ignore_patterns("*.tune", "*.tune.*", "train")
    shutil.copytree(REPOSITORY / "examples" / name, project.root, dirs_exist_ok=True, ignore=ignored)
    project.is_example = True
    project.env["PATH"] = f"{Path(sys.executable).parent}:{project.environment()['PATH']}"


def overrides(**settings):
    """`--set` arguments, with `__` for a dot."""
    return [word for key, value in settings.items() for word in ("--set", f"{key.replace('__', '.')}={value}")]
