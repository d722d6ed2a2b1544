"""`tune grid`: a grid with no study file."""

import shlex

import pytest


def test_values_are_passed_as_typed(project):
    typed = ["1e-3", "0.10", "007", "-3", "2.5", "True", "false", "a b", "{x}", "[1,2]", 'say "hi"', "1_000"]
    printed = project.tune("grid", "--dry-run", "x=" + ",".join([*typed, r"a\,b"]), "--", "echo", "a b").stdout
    assert [shlex.split(line) for line in printed.splitlines()] == [
        ["echo", "a b", f"--x={x}"] for x in [*typed, "a,b"]
    ]
    assert list(project.root.iterdir()) == []


def test_more_values_and_seeds_run_only_the_missing_cells(project):
    project.write("scripts/train.sh", 'echo "$@" >> calls')
    command = ["--", "sh", "scripts/train.sh"]
    project.tune("grid", "--seeds", 1, "lr=0.1,1e-3", "env=a", *command)
    project.tune("grid", "--seeds", 2, "lr=1e-3,0.1,5", "env=a", *command)
    expected = [f"--lr={lr} --env=a --seed={seed}" for lr in ["0.1", "1e-3", "5"] for seed in [0, 1]]
    assert sorted((project.root / "calls").read_text().splitlines()) == expected
    assert [trial["params"]["lr"] for trial in project.export("train.tune")["trials"]] == [0.1, "1e-3", 5]


def test_set_and_dir_apply_and_failed_runs_show_in_the_exit_status(project):
    arguments = ["--dir", "out/a", "--set", "shell=true", "--set", "args.style=none", "code=0,3"]
    project.tune("grid", *arguments, "--", "true && exit {code}", status=1)
    assert [run["state"] for run in project.runs("out/a")] == ["completed", "failed"]


def test_hydra_reads_the_values_by_its_own_rules(project):
    printed = project.tune("grid", "--dry-run", "--set", "args.style=hydra", "+lr=1e-3", "l=[1,2]", "--", "app").stdout
    assert shlex.split(printed)[:3] == ["app", "+lr=1e-3", "l=[1,2]"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("lr -- echo", "NAME=V1,V2"),
        ("lr=1, 2 -- echo", "empty value"),
        ("lr=1 lr=2 -- echo", "given twice"),
        ("--dir . lr=1 -- echo", "a folder of its own"),
        ("lr=1 echo", "COMMAND"),
        ("--seeds 2 seed=1,2 -- echo", "carries each run's seed"),
    ],
)
def test_bad_usage_is_explained(project, arguments, expected):
    assert expected in project.tune("grid", *arguments.split(), status=2).stderr
    assert list(project.root.iterdir()) == []
