"""A real `tune fork` changes the rate of a real optimiser, in scripts that leave stopping to their callback."""

import json
import sys
from pathlib import Path

import pytest
from test_forked_checkpoints import HUGGING_FACE, PRELUDE, SB3

pytestmark = pytest.mark.frameworks


def rates_of_a_fork(project, script, parent_step, fork_step):
    """The rate of each step of the optimiser, from the parent's first."""
    project.write("train.py", PRELUDE + script)
    project.write(
        "study.toml",
        f"""
        command = "{sys.executable} train.py {{lr}} 0"
        direction = "minimize"
        trials = 1
        start = [{{ lr = 0.01 }}]
        space.lr = {{ log_uniform = [1e-4, 0.1] }}
        seeds = {{ count = 1, name = "" }}
        pruner = {{ kind = "none", max_step = {parent_step} }}
        run.checkpoints = true
        """,
    )
    project.env["OMP_NUM_THREADS"] = "1"
    project.tune("study.toml")
    project.tune("fork", "study.toml", 0, "lr=0.003", "--max-step", fork_step)
    used = Path(project.tune("best", "--dir").stdout.strip(), "used")
    return [json.loads(line)[0] for line in used.read_text().splitlines()]


def test_the_trainer_goes_on_with_a_forks_rate(project):
    expected = [(0.01 if step < 4 else 0.003) * (1 - step / 16) for step in range(9)]
    assert rates_of_a_fork(project, HUGGING_FACE, 4, 9) == pytest.approx(expected)


@pytest.mark.parametrize("callback", ["TuneCallback()", "TuneEvalCallback(gymnasium.make(env.spec), eval_freq=5)"])
def test_sb3_learns_from_the_rollout_in_which_tune_would_stop_it(project, callback):
    assert rates_of_a_fork(project, SB3.replace("CALLBACK", callback), 20, 30) == [0.01] * 4 + [0.003] * 2
