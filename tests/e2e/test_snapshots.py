"""`[code] snapshot`: every run, confirmation and pasted command uses the code as it was."""

import json
import os
import subprocess

import pytest
from gated import SCRIPT, GatedSearch
from harness import PATIENCE

# The score is what the imported file says, plus the data.
USES_A_MODULE = ". ../lib/level.sh; set -- $((level + $(cat data/n ../inputs/n ../../beside/n | paste -sd+)))\n"


def git(project, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    return subprocess.run(
        ["git", *identity, *words], cwd=project.root, check=True, capture_output=True, text=True
    ).stdout


@pytest.fixture
def study(project):
    """Its study file is in `experiment`, one folder below the top of a repository, and `project` is that folder."""
    top = project.root
    git(project, "init")
    project.write(".gitignore", "data/\ninputs/\n")
    for name, text in [
        ("lib/level.sh", "level=1"),
        ("experiment/data/n", "10"),
        ("inputs/n", "20"),
        ("../beside/n", "30"),
    ]:
        project.write(name, text + "\n")
    git(project, "add", ".")
    git(project, "commit", "-m", "Begin")
    made = GatedSearch(project, trials=2, tables="[resources]\nparallel = 1\n[code]\nsnapshot = true\n")
    project.root = top / "experiment"
    made.path = made.path.rename(project.root / "study.toml")
    (top / "train.sh").unlink()
    project.write("train.sh", USES_A_MODULE + SCRIPT)
    return made


def scores(project):
    return [(run["score"], run["outdated"]) for run in project.runs()]


def test_edits_reach_no_run_confirmation_or_pasted_command_and_data_stays_reachable(project, study):
    tune = project.start("study.toml")
    study.wait_for_starts(1)
    commit = git(project, "rev-parse", "HEAD").strip()
    project.write("../lib/level.sh", "level=2")
    project.write("train.sh", "exit 9")
    git(project, "commit", "-am", "Go on working")
    project.tune("reload", "study.toml", "--set", "trials=3")
    study.release()
    assert tune.wait(PATIENCE) == 0, tune.output()
    project.tune("confirm", "study.toml", "--top", 1, "--seeds", 1)
    project.tune("study.tune", "--set", "trials=4")
    assert scores(project) == [(61, False)] * 5
    assert {(run["code"]["commit"], *run["code"]["files"]) for run in project.runs()} == {(commit, "train.sh")}

    for path in study.gate.glob("*.up"):
        path.unlink()
    line = project.tune("show", "study.toml", 1).stdout.splitlines()[-1]
    subprocess.run(line, shell=True, env=project.environment(), check=True, timeout=PATIENCE)
    assert study.wait_for_starts(1) == {1: ["61"]}


def test_changed_code_at_a_restart_is_reported_like_an_edit(project, study):
    study.release()
    project.tune("study.toml")
    assert "Snapshot" not in project.tune("study.toml").stderr
    project.write("NOTES.md", "It works.")
    assert "NOTES.md: added" in project.tune("study.toml", "--set", "trials=3").stderr
    assert scores(project) == [(61, False)] * 3

    project.write("../lib/level.sh", "level=2")
    assert "../lib/level.sh: edited" in project.tune("study.toml", "--set", "trials=4", status=2).stderr
    project.tune("study.toml", "--set", "trials=4", "--accept-changes")
    assert scores(project) == [(61, True)] * 3 + [(62, False)]
    assert "the code" in json.loads(project.tune("best", "study.toml", "--json").stdout)["warnings"][0]


def test_globs_need_no_git_and_a_moved_project_goes_on(project):
    project.write("src/deep/level.sh", "level=1")
    project.write("data/n", "10")
    project.write("train.sh", ". src/deep/level.sh; tune report $((level + $(cat data/n))) 1").chmod(0o755)
    head = "command = 'sh {tune.root}/train.sh'\ntrials = 1\nspace.x = { uniform = [0, 1] }\ndir = 'data/out/a.tune'\n"
    project.write("study.toml", head + "code.snapshot = ['*.sh', 'src/**']")
    ceiling = {"GIT_CEILING_DIRECTORIES": str(project.root.parent)}
    assert "git init" in project.tune("study.toml", "--set", "code.snapshot=true", status=2, env=ceiling).stderr
    assert "matches no code" in project.tune("study.toml", "--set", "code.snapshot=['scr/**']", status=2).stderr
    project.tune("study.toml")
    project.root = project.root.rename(project.root.with_name("moved"))
    project.write("data/n", "20")
    project.write("src/deep/level.sh", "level=2")
    project.tune("data/out/a.tune", "--set", "trials=2")
    assert scores(project) == [(11, False), (21, False)]


def test_a_snapshot_past_the_limit_is_refused_with_its_largest_files(project, study):
    os.truncate(project.write("weights.pt", ""), 101 << 20)
    assert "weights.pt" in project.tune("study.toml", "--dry-run").stderr
    told = project.tune("study.toml", status=2).stderr
    assert "100 MiB" in told and "101.0 MiB  weights.pt" in told.splitlines()[1]
