"""`--detach`, `stop`, `reload`, `kill` and `add`, on a study that runs and on one that does not."""

import contextlib
import glob
import json
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from fake_gpus import install_gpus
from gated import GatedSearch
from harness import PATIENCE, TUNE, Project, require, wait_until


def detach(project, *arguments):
    """Returns the pid of the detached study, or None if it has ended already."""
    project.tune("study.toml", "--detach", *arguments)
    owner = json.loads(project.tune("status", "study.toml", "--json").stdout)["owner"]
    return owner and owner["pid"]


def test_a_detached_study_outlives_its_terminal_and_stop_ends_it(project):
    study = GatedSearch(project)
    line = f'"{TUNE}" study.toml --detach && kill -HUP 0'
    shell = subprocess.run(
        ["sh", "-c", line], cwd=project.root, env=project.environment(), capture_output=True, start_new_session=True
    )
    assert shell.returncode == -signal.SIGHUP and b"tune stop study.toml" in shell.stderr
    study.wait_for_starts(2)
    assert study.status()["running"]
    assert project.tune("stop", "study.toml").stdout == "stopping 2 live runs\nstopped\n"
    assert (study.status()["state"], study.outcomes()) == ("interrupted", [("waiting", 1)] * 2)
    wait_until(lambda: not project.processes())
    assert (project.root / "study.tune/progress.log").read_text().rstrip().endswith("tune study.toml --detach")
    assert "not running" in project.tune("stop", "study.toml").stdout


def test_errors_at_the_start_of_a_detached_study_reach_the_caller(project):
    study = GatedSearch(project, trials=20)
    assert "trails" in project.tune("study.toml", "--detach", "--set", "trails=3", status=2).stderr
    detach(project)
    assert "in use" in project.tune("study.toml", "--detach", status=1).stderr
    study.release(0)
    study.wait_for_starts(3)
    project.tune("stop", "study.toml")
    assert "--accept-changes" in project.tune("study.toml", "--detach", "--set", "direction=min", status=2).stderr
    # On a loaded machine the caller may have returned before the abort, which is then only in the log.
    done = project.tune("study.toml", "--detach", "--fresh", "--set", "command=pyhton", status=None)
    wait_until(lambda: not project.processes())
    told = done.stderr if done.returncode == 1 else (project.root / "study.tune/progress.log").read_text()
    assert "`pyhton` is not on PATH" in told and "aborted" in told


def test_drain_lets_the_live_runs_end_and_starts_no_other(project):
    study = GatedSearch(project)
    tune = project.start("study.toml")
    study.wait_for_starts(2)
    stop = project.start("stop", "study.toml", "--drain")
    wait_until(lambda: "waiting for 2 live runs" in stop.output())
    assert stop.poll() is None
    study.release()
    assert (stop.wait(PATIENCE), tune.wait(PATIENCE)) == (0, 130)
    assert study.outcomes() == [("completed", 1)] * 2
    assert [request["request"] for request in study.status()["requests"]] == ["drain"]


def test_reload_raises_the_budget_widens_a_range_and_adds_slots_with_no_run_lost(project):
    study = GatedSearch(project, trials=2)
    tune = project.start("study.toml")
    study.wait_for_starts(2)
    for old, new in [("trials = 2", "trials = 5"), ("[0, 1]", "[10, 11]"), ("parallel = 2", "parallel = 4")]:
        study.edit(old, new)
    assert "trials: 2 -> 5" in project.tune("reload", "study.toml").stdout
    starts = study.wait_for_starts(4)
    assert [float(starts[trial][0]) >= 10 for trial in range(4)] == [False, False, True, True]
    assert "nothing has changed" in project.tune("reload", "study.tune").stdout
    study.release()
    assert tune.wait(PATIENCE) == 0
    assert study.outcomes() == [("completed", 1)] * 5


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("trials = 4", "trials = ", "study.toml"),
        ("trials = 4", "trials = 9\ndirection = 'min'", "--accept-changes"),
        ("parallel = 2", "gpus = [7]", "GPUs were asked for"),
        ("parallel = 2", "parallel = 2\n[slurm]", "restart"),
        ("parallel = 2", "parallel = 2\n[code]\nsnapshot = ['*.sh']", "restart"),
    ],
)
def test_a_refused_reload_leaves_the_study_as_it_was(project, old, new, said):
    study = GatedSearch(project)
    tune = project.start("study.toml")
    study.wait_for_starts(2)
    study.edit(old, new)
    assert said in project.tune("reload", "study.toml", status=2).stderr
    study.release()
    assert tune.wait(PATIENCE) == 0
    assert (study.outcomes(), study.status()["requests"]) == ([("completed", 1)] * 4, [])


def test_a_run_that_was_live_at_an_accepted_edit_keeps_its_values_and_counts(project):
    study = GatedSearch(project, trials=2, tables="unit = 'old'\n[resources]\nparallel = 1\n")
    tune = project.start("study.toml")
    study.wait_for_starts(1)
    project.tune("reload", "study.toml", "--set", "space.unit=new", "--accept-changes")
    study.release()
    assert tune.wait(PATIENCE) == 0
    assert [(run["params"]["unit"], run["outdated"]) for run in project.runs()] == [("old", False), ("new", False)]


def test_a_gpu_that_is_given_back_keeps_its_run_and_gets_no_other(project):
    install_gpus(project, "util=0;util=0;util=0")
    study = GatedSearch(project, trials=8, tables="[resources]\ngpus = [0, 1]\n")
    tune = project.start("study.toml")
    assert sorted(words[1] for words in study.wait_for_starts(2).values()) == ["0", "1"]
    study.edit("gpus = [0, 1]", "gpus = [1, 2]")
    project.tune("reload", "study.toml")
    assert study.wait_for_starts(3)[2][1] == "2"
    study.release()
    assert tune.wait(PATIENCE) == 0
    assert study.outcomes() == [("completed", 1)] * 8
    assert [run["gpus"] for run in project.runs()].count(["0"]) == 1


def test_a_killed_trial_is_pruned_for_good_and_never_wins(project):
    study = GatedSearch(project, trials=2, tables="[[start]]\nx = 1\n[seeds]\ncount = 2\n[resources]\nparallel = 1\n")
    tune = project.start("study.toml")
    study.wait_for_starts(1)
    assert project.tune("kill", "study.toml", "#0").stdout == "killed trial 0\n"
    assert "already" in project.tune("kill", "study.toml", 0, status=2).stderr
    assert "no trial 9" in project.tune("kill", "study.toml", 9, status=2).stderr
    study.release()
    assert tune.wait(PATIENCE) == 0
    project.tune("study.toml", "--retry-failed")
    exported = project.export()
    assert [(trial["state"], trial["killed"]) for trial in exported["trials"]] == [
        ("pruned", True),
        ("completed", False),
    ]
    assert (exported["best"], [run["attempts"] for run in exported["trials"][0]["runs"]]) == (1, [1])
    assert "`tune kill`" in project.tune("show", "study.toml", 0).stdout
    assert "killed" in project.tune("confirm", "study.toml", "--trial", 0, status=2).stderr
    assert "its result stands" in project.tune("kill", "study.toml", 1, status=2).stderr


def test_a_killed_cell_of_a_grid_starts_none_of_its_other_seeds(project):
    study = GatedSearch(project, tables="[seeds]\ncount = 3\n[resources]\nparallel = 1\n")
    study.edit("trials = 4", "mode = 'grid'")
    study.edit("{ uniform = [0, 1] }", "[1, 2]")
    tune = project.start("study.toml")
    study.wait_for_starts(1)
    project.tune("kill", "study.toml", 0)
    assert "a grid" in project.tune("add", "study.toml", "x=1", status=2).stderr
    study.release()
    assert tune.wait(PATIENCE) == 0
    assert study.outcomes() == [("pruned", 1), ("pruned", 0), ("pruned", 0)] + [("completed", 1)] * 3


def test_an_added_trial_runs_next_whether_or_not_the_study_is_running(project):
    study = GatedSearch(project, trials=3, tables="y = { int = [5, 9] }\n[resources]\nparallel = 1\n")
    for words, said in [("x=2", "outside"), ("z=1", "`z`"), ("x", "NAME=VALUE"), ("x=0 x=1", "twice")]:
        assert said in project.tune("add", "study.toml", *words.split(), status=2).stderr
    assert not (project.root / "study.tune").exists()
    assert project.tune("add", "study.toml", "x=0.25").stdout.startswith("added trial 0: x=0.25 y=")
    tune = project.start("study.toml")
    study.wait_for_starts(1)
    project.tune("add", "study.toml", "x=5e-1", "y=7")
    study.release()
    assert tune.wait(PATIENCE) == 0
    project.tune("add", "study.tune", "x=1")
    assert (study.status()["state"], study.status()["planned"]) == ("interrupted", 4)
    project.tune("study.toml")
    trials = project.export()["trials"]
    assert [trial["params"]["x"] for trial in trials if trial["added"]] == [0.25, 0.5, 1.0]
    assert [(trial["added"], trial["state"]) for trial in trials] == [(was, "completed") for was in (1, 1, 0, 1)]
    assert trials[1]["params"]["y"] == 7 and "`tune add`" in project.tune("show", "study.toml", 1).stdout


def test_a_suspended_study_is_said_not_to_answer_and_does_not_act_later(project):
    study = GatedSearch(project, trials=1)
    tune = project.start("study.toml")
    study.wait_for_starts(1)
    tune.send_signal(signal.SIGSTOP)
    assert "nothing was done" in project.tune("kill", "study.toml", 0, status=1).stderr
    tune.send_signal(signal.SIGCONT)
    time.sleep(0.5)
    study.release()
    assert (tune.wait(PATIENCE), study.outcomes()) == (0, [("completed", 1)])


def test_another_user_can_read_a_study_but_not_steer_it():
    require(os.geteuid() == 0, "needs root, to act as another user")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        project, binary = Project(Path(folder) / "project"), shutil.copy(TUNE, folder)
        study = GatedSearch(project, trials=1)

        def as_nobody(*words):
            return subprocess.run([binary, *words], cwd=project.root, user=65534, capture_output=True, text=True)

        with contextlib.closing(project):
            tune = project.start("study.toml")
            study.wait_for_starts(1)
            # Not even if every user may write to the directory.
            (project.root / "study.tune").chmod(0o777)
            assert as_nobody("status", "study.toml").returncode == 0
            for words in (["stop"], ["reload"], ["kill", "0"], ["add", "x=1"]):
                done = as_nobody(words[0], "study.toml", *words[1:])
                assert done.returncode == 1 and "only they can steer it" in done.stderr
            assert (project.root / "study.tune/requests-0").stat().st_mode & 0o777 == 0o700
            study.release()
            assert (tune.wait(PATIENCE), study.status()["requests"]) == (0, [])


def test_sigkill_of_a_detached_study_in_the_middle_of_each_request_loses_nothing_that_was_answered(project):
    study = GatedSearch(project, trials=90)
    project.write(
        "train.sh", 'setsid sleep 600 & for step in 1 2 3; do tune report "$1" $step || exit; sleep 0.4; done'
    )
    moments, inbox = random.Random(0), project.root / f"study.tune/requests-{os.geteuid()}"
    ended, added, killed, budget = {}, [], [], 90
    for turn in range(15):
        pid = detach(project)
        trials = project.export()["trials"]
        open_trial = max([0, *(trial["id"] for trial in trials)])
        words = [
            ["add", f"x={(turn + 1) / 16}"],
            ["kill", open_trial],
            ["reload", "--set", f"trials={budget + 1}"],
            ["stop"],
            ["stop", "--drain"],
        ][turn % 5]
        request = project.start(words[0], "study.toml", *words[1:])
        # Each request meets a kill about when it is placed, about when it is taken, and once it has been answered.
        sign = ["*.request", "*.[ta]*", None][turn // 5]
        while request.poll() is None and not (sign and glob.glob(sign, root_dir=inbox)):
            time.sleep(0.0005)
        time.sleep(moments.random() / 500)
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        if request.wait(PATIENCE) == 0:
            added += [(turn + 1) / 16] * (words[0] == "add")
            killed += [open_trial] * (words[0] == "kill")
            assert words[0] != "reload" or study.status()["planned"] == budget + 1
        wait_until(lambda: not study.status()["running"])
        for trial in project.export()["trials"]:
            if trial["state"] != "waiting":
                assert ended.setdefault(trial["id"], trial["state"]) == trial["state"]
    wait_until(lambda: not project.processes(), "the runs to go")

    project.write("train.sh", 'tune report "$1" 3')
    project.tune("study.toml", "--set", "trials=100", "--accept-changes")
    trials = project.export()["trials"]
    values = [trial["params"]["x"] for trial in trials]
    assert len(set(values)) == len(values) == 100 and added and set(added) <= set(values)
    assert all(trial["state"] == ("pruned" if trial["killed"] else "completed") for trial in trials)
    assert all(trials[number]["killed"] for number in killed)
    assert all(trials[number]["state"] == state for number, state in ended.items())
