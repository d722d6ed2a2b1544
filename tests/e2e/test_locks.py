"""One owner for a study on file systems with no locks, or with locks that hold on one node only."""

import json
import shutil
import signal
import subprocess

import pytest
from clusters import GatedStudy
from harness import PATIENCE, REPOSITORY, TUNE, unshare, wait_until


@pytest.fixture
def study(project, tmp_path):
    library = tmp_path / "fake_locks.so"
    source = REPOSITORY / "tests/fixtures/fake_locks.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    project.env.update(LD_PRELOAD=str(library), FAKE_LOCKS="local")
    return GatedStudy(project, 1, "")


def start_on(node, project, *arguments):
    """As `project.start`, on a machine with another name."""
    log = project.root.parent / f"{node}-{len(project.started)}.log"
    words = [*unshare("--uts"), "sh", "-c", f'hostname {node} && exec "$@"', "sh", TUNE, *arguments]
    with log.open("w") as sink:
        tune = subprocess.Popen(words, cwd=project.root, env=project.environment(), stdout=sink, stderr=sink)
    tune.output = log.read_text
    project.started.append(tune)
    return tune


def state(project, name="study.toml"):
    return json.loads(project.tune("status", name, "--json").stdout)["state"]


def test_an_owner_on_another_node_is_seen_and_keeps_a_second_tune_out(project, study):
    first = start_on("node1", project, "study.toml")
    study.wait_for_starts(1, first)
    assert f"in use by process {first.pid} on node1" in project.tune("study.toml", status=1).stderr
    assert state(project) == "running"
    assert [run["attempts"] for run in study.finish(first)] == [1]
    assert state(project) == "done"


def test_of_several_that_start_at_once_on_different_nodes_one_runs(project, study):
    rivals = [start_on(f"node{number}", project, "study.toml") for number in range(4)]
    wait_until(lambda: sum(rival.poll() is None for rival in rivals) <= 1, "the refusals")
    (owner,) = [rival for rival in rivals if "is in use by" not in rival.output()]
    assert [run["attempts"] for run in study.finish(owner)] == [1]


def test_a_silent_owner_on_another_node_is_replaced_and_writes_no_more(project, study):
    first = start_on("node1", project, "study.toml")
    study.wait_for_starts(1, first)
    first.send_signal(signal.SIGSTOP)
    study.release()
    project.tune("study.toml")
    journal = project.root / "study.tune/journal.jsonl"
    finished = journal.read_text()
    first.send_signal(signal.SIGCONT)
    assert first.wait(PATIENCE) == 1 and "is in use by" in first.output()
    assert journal.read_text() == finished
    assert [run["state"] for run in project.runs()] == ["completed"]


@pytest.mark.parametrize("answer", ["ENOSYS", "EINVAL"])
def test_without_locks_a_study_still_has_one_owner_and_an_end(project, study, answer):
    project.env["FAKE_LOCKS"] = answer
    first = project.start("study.toml")
    study.wait_for_starts(1, first)
    wait_until(lambda: "no locks" in first.output(), "the warning")
    first.send_signal(signal.SIGSTOP)
    assert f"in use by process {first.pid}" in project.tune("study.toml", status=1).stderr
    shutil.copytree(project.root / "study.tune", project.root / "copy.tune")
    assert state(project) == "running" and state(project, "copy.tune") != "running"
    first.kill()
    first.wait()
    assert state(project) != "running"
    study.finish(project.start("study.toml"))
    assert json.loads(project.tune("status", "study.toml", "--watch", "--json").stdout)["state"] == "done"
