"""The study directory when it is moved, removed, private or too large, and its diagnostic log."""

import resource
import shutil
import signal
import subprocess

import pytest
from harness import PATIENCE, TUNE, wait_until

STUDY = """
    command = ["sh", "train.sh"]
    trials = 3
    [space]
    x = { uniform = [0, 1] }
    [env]
    TOKEN = "hunter2-secret"
    [resources]
    parallel = 1
"""
HELD = 'echo "$TOKEN"; touch started; while [ ! -e go ]; do sleep 0.05; done; tune report 1 1\n'


def held_study(project, **options):
    project.write("train.sh", HELD)
    project.write("study.toml", STUDY)
    process = project.start("study.toml", **options)
    wait_until((project.root / "started").exists)
    return process


def test_a_removed_study_directory_is_an_error_that_names_it(project):
    process = held_study(project)
    shutil.rmtree(project.root / "study.tune")
    (project.root / "go").touch()
    assert process.wait(PATIENCE) == 1
    assert str(project.root / "study.tune") in process.output()
    wait_until(lambda: not project.processes())


def test_a_moved_study_directory_stops_the_study_and_goes_on_in_its_new_place(project):
    process = held_study(project)
    (project.root / "study.tune").rename(project.root / "moved.tune")
    (project.root / "go").touch()
    assert process.wait(PATIENCE) == 1
    assert str(project.root / "study.tune") in process.output()
    project.tune("moved.tune")
    assert [(run["state"], run["reports"]) for run in project.runs("moved.tune")] == [("completed", [[1, 1]])] * 3


@pytest.mark.parametrize("is_private_from_the_start", [True, False])
def test_only_the_journal_holds_a_secret_and_only_its_owner_can_reach_it(project, is_private_from_the_start):
    project.write("sub/train.sh", "tune report 1 1\n")
    project.write("sub/study.toml", STUDY)
    if not is_private_from_the_start:
        project.tune("sub/study.toml", "--set", "private=false")
    project.tune("sub/study.toml", "--set", "private=true")
    directory = project.root / "sub/study.tune"
    holders = {path.name for path in directory.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()}
    assert (holders, directory.stat().st_mode & 0o777) == ({"journal.jsonl"}, 0o700)


def test_a_journal_past_the_limit_on_file_size_is_an_error_that_names_it(project):
    project.write("train.sh", "tune report 1 1\n")
    project.write("study.toml", STUDY.replace("trials = 3", "trials = 200"))
    done = subprocess.run(
        [TUNE, "study.toml"],
        cwd=project.root,
        env=project.environment(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert (done.returncode, "journal.jsonl: File too large" in done.stderr) == (1, True), done.stderr
    assert len(project.runs()) > 5


def test_the_diagnostic_log_explains_a_wait_and_holds_no_secret(project):
    process = held_study(project, env={"TUNE_LOG": "trace"})
    log = project.root / "study.tune/tune.log"
    wait_until(lambda: "no run starts: every slot is busy" in log.read_text())
    process.send_signal(signal.SIGUSR1)
    process.send_signal(signal.SIGTERM)
    assert process.wait(PATIENCE) == 128 + signal.SIGTERM
    text = log.read_text()
    assert all(words in text for words in ["a host is up", "asked to stop signal=15", "DEBUG", "Interrupted"])
    assert "hunter2" not in text


def test_the_diagnostic_log_is_bounded_and_an_unknown_level_is_named(project):
    project.write("train.sh", "tune report 1 1\n")
    project.write("study.toml", STUDY)
    project.write("study.tune/tune.log", "old line\n" * 500_000)
    project.write("study.tune/tune.log.1", "older line\n")
    assert "TUNE_LOG is `loud`" in project.tune("study.toml", env={"TUNE_LOG": "loud"}).stderr
    logs = {path.name: path.read_text()[:8] for path in (project.root / "study.tune").glob("tune.log*")}
    assert sorted(logs) == ["tune.log", "tune.log.1"]
    assert (logs["tune.log.1"], logs["tune.log"] != "old line") == ("old line", True)
