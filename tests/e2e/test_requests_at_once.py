"""Steering commands that meet each other, a finished study or a suspended one."""

import json
import signal

import pytest
from gated import GatedSearch
from harness import PATIENCE, wait_until


def at_once(project, *commands):
    started = [project.start(*command) for command in commands]
    for process in started:
        assert process.wait(PATIENCE) == 0, process.output()


@pytest.mark.parametrize("is_running", [False, True])
def test_trials_that_are_added_at_once_differ_in_what_was_left_out(project, is_running):
    study = GatedSearch(project, trials=1, tables="y = { uniform = [0, 1] }\n")
    if is_running:
        project.start("study.toml")
        study.wait_for_starts(1)
    at_once(project, *[("add", "study.toml", "x=0.5")] * 6)
    added = [trial["params"] for trial in project.export()["trials"] if trial["added"]]
    assert [params["x"] for params in added] == [0.5] * 6 and len({params["y"] for params in added}) == 6


def test_reloads_at_once_all_hold(project):
    study = GatedSearch(project)
    project.start("study.toml")
    study.wait_for_starts(2)
    at_once(project, *[("reload", "study.toml", "--set", edit) for edit in ["trials=9", "resources.parallel=3"]])
    assert study.status()["planned"] == 9 and len(study.wait_for_starts(3)) == 3


def test_a_finished_study_is_interrupted_by_a_reload_only_if_that_gives_it_work(project):
    study = GatedSearch(project, trials=2)
    study.release()
    project.tune("study.toml")
    project.tune("reload", "study.toml", "--set", "resources.parallel=1")
    assert study.status()["state"] == "done"
    told = project.tune("reload", "study.toml", "--set", "trials=10").stdout
    assert "`tune study.toml --set resources.parallel=1 --set trials=10` goes on" in told
    assert study.status()["state"] == "interrupted"


def test_a_suspended_tune_is_said_not_to_answer(project):
    study = GatedSearch(project)
    tune = project.start("study.toml")
    study.wait_for_starts(1)
    tune.send_signal(signal.SIGSTOP)
    # The last heartbeat is made older, in place of waiting for that.
    lock = project.root / "study.tune/lock"
    note = json.loads(lock.read_text())
    lock.write_text(json.dumps({**note, "heartbeat": note["heartbeat"] - 22_000}))
    assert "does not answer" in project.tune("status", "study.toml").stdout
    tune.send_signal(signal.SIGCONT)
    wait_until(lambda: "does not answer" not in project.tune("status", "study.toml").stdout)
