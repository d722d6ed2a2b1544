"""The examples that need no framework, run as they ship."""

import shlex
import subprocess

import pytest
from harness import PATIENCE
from scripts import copy_example, finished_runs, overrides, states


def test_cartpole_learns_prunes_and_confirms_a_winner_that_a_pasted_command_repeats(project):
    copy_example(project, "cartpole")
    runs = finished_runs(project, *overrides(trials=30, study_seed=1, resources__parallel=1))
    assert set(states(runs)) == {"completed", "pruned"}

    export = project.export()
    best = export["trials"][export["best"]]
    # Pushing at random keeps the pole up for about 22 steps.
    assert best["confirmed"]["n"] == 5
    assert best["confirmed"]["mean"] > 200

    run = best["runs"][0]
    pasted = shlex.join(run["command"])
    printed = subprocess.check_output(
        pasted, shell=True, cwd=project.root, env=project.environment(), text=True, timeout=PATIENCE
    )
    assert printed.split()[-1] == f"{run['score']:.1f}"


@pytest.mark.parametrize(("name", "max_step"), [("shell", 27), ("rust", 270000), ("perl", 9000)])
def test_another_language_reports_and_stops_when_told(project, name, max_step):
    copy_example(project, name)
    runs = finished_runs(project, *overrides(trials=10, study_seed=1, resources__parallel=1))
    assert set(states(runs)) == {"completed", "pruned"}
    for run in runs:
        assert (run["reports"][-1][0] == max_step) == (run["state"] == "completed")

    # A run that ignored its verdict would go on printing.
    log = project.tune("logs", "study.toml", states(runs).index("pruned")).stdout
    assert not any(ending in log for ending in ["epoch 27", "pulls", "tour length"])
