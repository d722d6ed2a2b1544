"""`tune import`, from a sweep file to a finished study."""

import shlex

SWEEP = """
program: train.py
method: grid
project: demo
metric: {name: loss, goal: minimize}
parameters:
  lr: {values: [1e-3, 1e-2]}
  wide: {values: [true, false]}
"""
TRAIN = """
import argparse, tune_client
parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float)
parser.add_argument("--wide", choices=["True", "False"])
args = parser.parse_args()
tune_client.finish(args.lr + (args.wide == "True"))
"""


def test_an_imported_sweep_runs(project):
    project.write("train.py", TRAIN)
    (project.root / "sweep.yaml").write_text(SWEEP.replace("\n", "\r\n"), encoding="utf-16")
    imported = project.tune("import", "sweep.yaml")
    assert "note: `project` is left out" in imported.stderr
    project.write("study.toml", imported.stdout)
    project.tune("study.toml")
    assert project.tune("best", "study.toml", "--format", "toml").stdout == "lr = 0.001\nwide = false\n"


def test_a_file_that_is_no_sweep_is_refused(project):
    project.write("other.yaml", "rules: [a]")
    refused = project.tune("import", "other.yaml", status=2)
    assert not refused.stdout and "cannot import other.yaml: it has no table of `parameters`" in refused.stderr
    assert "No such file" in project.tune("import", "absent.yaml", status=2).stderr


def test_lists_are_passed_as_the_agent_of_wandb_passes_them(project):
    project.write("sweep.yaml", "method: grid\nparameters: {x: {values: [[true, false], [a, 1]]}}")
    project.write("study.toml", project.tune("import", "sweep.yaml").stdout)
    lines = project.tune("study.toml", "--dry-run").stdout.splitlines()
    assert [shlex.split(line)[-1] for line in lines] == [f"--x={value}" for value in ([True, False], ["a", 1])]
