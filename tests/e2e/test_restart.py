"""Going on with a study: after an edit, a move, damage or a full disk."""

import json
import shutil
import subprocess
import sys

import pytest
from harness import TUNE, unshare, wait_until

STUDY = """
    command = ["sh", "train.sh"]
    trials = 4
    study_seed = 1
    seeds = { count = 1, name = "" }

    [space]
    x = { uniform = [0, 1] }
    width = 64

    [args]
    style = "{value}"

    [resources]
    parallel = 2
"""
SCRIPT = 'echo "$TUNE_TRIAL" >> started; tune report "$1" 1\n'


@pytest.fixture
def study(project):
    project.write("train.sh", SCRIPT)
    return project.write("study.toml", STUDY)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def starts(project):
    return len((project.root / "started").read_text().split())


def test_the_same_command_again_runs_nothing_and_a_larger_budget_runs_the_rest(project, study):
    project.tune("study.toml")
    before = project.export()["trials"]
    project.tune("study.toml")
    assert starts(project) == 4

    edit(study, "trials = 4", "trials = 7")
    edit(study, "[0, 1]", "[2, 3]")
    told = project.tune("study.toml").stderr
    assert "trials: 4 -> 7" in told
    after = project.export()["trials"]
    assert [trial["runs"] for trial in after[:4]] == [trial["runs"] for trial in before]
    assert [trial["params"]["x"] >= 2 for trial in after] == [False] * 4 + [True] * 3
    assert len({trial["params"]["x"] for trial in after}) == starts(project) == 7


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"train.sh"', '"./train.sh"'),
        ("width = 64", "width = 128"),
        ("study_seed = 1", 'direction = "minimize"'),
        ("[args]", "[pruner]\nmax_step = 9\n[args]"),
    ],
)
def test_an_edit_that_spoils_comparisons_is_refused(project, study, old, new):
    project.tune("study.toml")
    journal = (project.root / "study.tune/journal.jsonl").read_bytes()
    edit(study, old, new)
    refusal = project.tune("study.toml", "--set", "trials=5", status=2).stderr
    assert "--fresh" in refusal
    assert "--accept-changes" in refusal
    assert (project.root / "study.tune/journal.jsonl").read_bytes() == journal

    project.tune("study.toml", "--set", "trials=5", "--accept-changes")
    project.tune("study.toml", "--set", "trials=5")
    assert starts(project) == 5


def test_fresh_keeps_every_earlier_result(project, study):
    for trials in (1, 2, 3):
        project.tune("study.toml", "--fresh", "--set", f"trials={trials}")
    kept = [len(project.export(name)["trials"]) for name in ("study.tune.old-1", "study.tune.old-2", "study.tune")]
    assert kept == [1, 2, 3]


def test_fresh_never_moves_the_folder_that_holds_the_code(project, study):
    assert "own folder" in project.tune("study.toml", "--set", "dir=.", "--fresh", status=2).stderr
    assert study.exists()


def test_a_moved_or_copied_study_goes_on_where_it_now_is(project, study):
    project.tune("study.toml")
    copy = project.root.parent / "a copy é"
    shutil.copytree(project.root, copy)
    project.tune(copy / "study.toml", "--set", "trials=5")
    moved = copy.rename(project.root.parent / "moved")
    project.tune(moved / "study.tune", "--set", "trials=6")
    assert (starts(project), len((moved / "started").read_text().split())) == (4, 6)
    assert all(run["dir"].startswith(str(moved)) for run in project.runs(moved / "study.toml"))


def test_a_second_tune_is_refused_and_readers_still_work(project, study):
    project.write("train.sh", "tune report 1 1; exec sleep 600\n")
    owner = project.start("study.toml")
    wait_until(lambda: '"reports":[[1,' in project.tune("export", "study.toml", status=None).stdout.replace(" ", ""))
    for flags in ([], ["--fresh"]):
        assert f"process {owner.pid}" in project.tune("study.toml", *flags, status=1).stderr
    assert "running" in project.tune("status", "study.toml").stdout

    owner.kill()
    owner.wait()
    assert {run["state"] for run in project.runs()} == {"waiting"}


def test_a_torn_last_line_is_dropped_and_other_damage_is_named(project, study):
    project.tune("study.toml")
    journal = project.root / "study.tune/journal.jsonl"
    journal.write_bytes(journal.read_bytes()[:-150])
    project.tune("study.toml")
    assert [trial["state"] for trial in project.export()["trials"]] == ["completed"] * 4

    lines = journal.read_bytes().splitlines(keepends=True)
    lines[11] = b"\0" * 40 + b"\n"
    journal.write_bytes(b"".join(lines))
    for command in ("run", "status"):
        error = project.tune(command, "study.toml", status=1).stderr
        assert "line 12" in error
        assert "--repair" in error
    project.tune("study.toml", "--repair")
    assert [trial["state"] for trial in project.export()["trials"]] == ["completed"] * 4
    assert journal.with_name("journal.jsonl.damaged-1").read_bytes() == b"".join(lines)


def test_a_journal_from_a_later_release_is_left_alone(project, study):
    journal = project.write("study.tune/journal.jsonl", '{"format":99}\n["anything"]\n')
    assert "upgrade" in project.tune("study.toml", "--repair", status=1).stderr
    assert journal.read_text() == '{"format":99}\n["anything"]\n'


def test_the_study_directory_holds_no_inherited_secret_and_is_private(project, study):
    project.tune("study.toml", env={"API_KEY": "hunter2"})
    stored = [path for path in (project.root / "study.tune").rglob("*") if path.is_file()]
    assert not any(b"hunter2" in path.read_bytes() for path in stored)
    assert (project.root / "study.tune").stat().st_mode & 0o077 == 0


FILL_THE_DISK = """
    set -e
    mount -t tmpfs -o size={size}k none disk
    "$1" study.toml --set dir=disk/study --set trials=60 2> first.err && echo 0 > first.status || echo $? > first.status
    mount -o remount,size=20m disk
    "$1" export disk/study > first.json
    "$1" study.toml --set dir=disk/study --set trials=60
    "$1" export disk/study > second.json
"""


@pytest.mark.parametrize("size", [200, 204, 208, 212])
def test_a_full_disk_stops_the_study_and_it_goes_on_once_there_is_room(project, study, size):
    isolate = unshare("--mount")
    (project.root / "disk").mkdir()
    project.write("train.sh", 'echo training; tune report "$1" 1\n')
    project.write("fill.sh", FILL_THE_DISK.format(size=size))
    subprocess.run([*isolate, "sh", "fill.sh", TUNE], cwd=project.root, env=project.environment(), check=True)

    assert (project.root / "first.status").read_text() == "1\n"
    assert "No space left" in (project.root / "first.err").read_text()
    first, second = (json.loads((project.root / f"{name}.json").read_text())["trials"] for name in ("first", "second"))
    finished = [trial for trial in first if trial["state"] == "completed"]
    assert 0 < len(finished) < 60
    assert all(trial["runs"] == second[trial["id"]]["runs"] for trial in finished)
    assert [trial["state"] for trial in second] == ["completed"] * 60


def test_a_new_attempt_replaces_reports_from_its_first_step_on(project):
    project.write(
        "train.py",
        """
        import os, sys
        from tune_client import report, run_dir
        checkpoint = run_dir() / "checkpoint"
        if not checkpoint.exists():
            checkpoint.touch()
            for step, reward in [(1, 1), (2, 7), (3, 100), (4, 100)]:
                report(reward, step)
            sys.exit(1)
        report(4, 3)
        """,
    )
    project.write(
        "study.toml",
        f"""
        command = ["{sys.executable}", "train.py"]
        trials = 1
        space.x = {{ uniform = [0, 1] }}
        metric = {{ score = "best", window = 2 }}
        run = {{ retries = 1, checkpoints = true }}
        """,
    )
    project.tune("study.toml")
    [run] = project.runs()
    assert (run["attempts"], run["reports"], run["score"]) == (2, [[1, 1], [2, 7], [3, 4]], 5.5)
