"""`tune submit`, `[slurm] warn` and reloads, against a real cluster. Slurm's shortest time limit is a minute."""

import json
import os
import signal

import pytest
from clusters import GatedStudy, cluster
from harness import wait_until

pytestmark = pytest.mark.remote

# An attempt trains until it is warned, and takes longer than the grace to save. The last one has little left to do.
SAVES_WHEN_WARNED = """
    last=$1 step=0
    [ "$2" != --resume ] || step=$(cat "$TUNE_DIR/step")
    trap 'sleep 2; echo $step >"$TUNE_DIR/step"; exit 0' USR1
    echo "job $SLURM_JOB_ID goes on from $step"
    while step=$((step + 1)); tune report 1 $step; [ "$TUNE_ATTEMPT" -lt "$last" ]; do sleep 1; done
"""
RESUMING = "[run]\nresume_args = '--resume'\nstop_signal = 'USR1'\ngrace = 1\n"
HOOK = "[hooks]\nstudy_end = 'echo $TUNE_STATE >>ended'\n"


@pytest.fixture
def slurm(project):
    with cluster("with-slurm.sh", {}) as running:
        project.env.update(running.variables, CUDA_VISIBLE_DEVICES=None)
        yield running


def jobs(slurm, states="all"):
    return sorted(slurm.run("squeue", "--noheader", f"--states={states}", "--format=%i").split())


def status(project):
    return json.loads(project.tune("status", "study.toml", "--json").stdout)


def wait_for_the_end(project, slurm):
    """Returns what the study's hook was told."""
    wait_until(lambda: not jobs(slurm, "pending,running,completing"), "the last job")
    assert not status(project)["submitted"] and slurm.leftovers() == []
    return (project.root / "ended").read_text().split()


def write_resuming_study(project, attempts, tables):
    project.write("train.sh", SAVES_WHEN_WARNED)
    project.write("study.toml", f"command = 'sh train.sh {attempts}'\nmode = 'grid'\n{RESUMING}{tables}")


def assert_went_on_from_each_checkpoint(project, job_count):
    (run,) = project.runs()
    assert [attempt["outcome"] for attempt in run["history"]] == ["interrupted"] * (job_count - 1) + ["completed"]
    starts = [line.split() for line in project.tune("logs", "study.toml", 0).stdout.splitlines() if "job" in line]
    assert len({words[1] for words in starts}) == job_count
    saved = [int(words[-1]) for words in starts]
    assert saved == sorted(set(saved)) and run["reports"][-1][0] == saved[-1] + 1


def test_a_run_outlasts_two_jobs_and_ends_in_the_third(project, slurm):
    write_resuming_study(project, 3, "[slurm]\nwarn = '30s'\n" + HOOK)
    project.tune("submit", "study.toml", "--", "--time=1")
    assert "submitted already" in project.tune("submit", "study.toml", status=1).stderr
    project.write("study.toml", "command = 'an edit that is half made")
    assert wait_for_the_end(project, slurm) == ["done"]
    write_resuming_study(project, 3, "")
    assert_went_on_from_each_checkpoint(project, 3)


def test_the_runs_of_a_job_that_the_study_asked_for_are_warned_too(project, slurm):
    write_resuming_study(project, 2, "[slurm]\ntime = '1m'\nwarn = '30s'\n")
    project.tune("study.toml")
    assert_went_on_from_each_checkpoint(project, 2)


def test_a_study_in_a_job_is_steered_and_stopped_from_outside(project, slurm):
    study = GatedStudy(project, 3, "[resources]\nparallel = 1\n" + HOOK)
    assert "--array" in project.tune("submit", "study.toml", "--", "--array=1-3", status=2).stderr
    assert "not both" in project.tune("submit", "study.toml", "--", "-Jmine", "--comment=lab", status=2).stderr
    assert "invalid partition" in project.tune("submit", "study.toml", "--", "-p", "none", status=1).stderr
    project.tune("submit", "study.toml", "--", "--gres=gpu:1")
    wait_until(study.starts)
    project.tune("kill", "study.toml", 0)
    wait_until(lambda: len(study.starts()) == 2)
    assert "cancelled Slurm job" in project.tune("stop", "study.toml").stdout
    assert wait_for_the_end(project, slurm) == ["interrupted"]
    assert [run["state"] for run in project.runs()] == ["pruned", "waiting"]


def test_jobs_that_are_killed_with_no_progress_do_not_follow_each_other_for_ever(project, slurm):
    study = GatedStudy(project, 1, "[run]\ncheckpoints = true\n" + HOOK)
    project.tune("submit", "study.toml")
    for count in (1, 2):
        wait_until(lambda count=count: len(study.starts()) == count)
        (pid,) = [pid for pid, command in project.processes().items() if " --job " in command]
        os.kill(pid, signal.SIGKILL)
    assert wait_for_the_end(project, slurm) == ["stuck"]
    assert len(jobs(slurm)) == 3 and "made no progress" in project.tune("status", "study.toml").stdout


def test_scancel_or_an_abort_ends_the_chain(project, slurm):
    study = GatedStudy(project, 8, "[resources]\nparallel = 1\n" + HOOK)
    project.tune("submit", "study.toml")
    wait_until(study.starts)
    slurm.run("scancel", "1")
    assert (wait_for_the_end(project, slurm), len(study.starts())) == (["interrupted"], 1)
    project.tune("submit", "study.toml", "--set", "command=false")
    assert wait_for_the_end(project, slurm) == ["interrupted", "aborted"]


def test_a_reload_asks_for_more_jobs_and_gives_them_back_without_costing_a_run(project, slurm):
    study = GatedStudy(project, 5, "[slurm]\njobs = 1")
    project.write("gated.sh", "echo $SLURM_JOB_ID\n" + (project.root / "gated.sh").read_text())
    tune = project.start("study.toml")
    study.wait_for_starts(1, tune)
    project.tune("reload", "study.toml", "--set", "slurm.jobs=2")
    study.wait_for_starts(2, tune)
    project.tune("reload", "study.toml", "--set", "slurm.jobs=1")
    runs = study.finish(tune)
    assert [run["attempts"] for run in runs] == [1] * 5
    ran_in = [project.tune("logs", "study.toml", trial).stdout for trial in range(5)]
    assert ran_in == ["1\n", "2\n", "1\n", "1\n", "1\n"] and len(jobs(slurm)) == 2


def test_all_failed_runs_are_queued_again_before_the_first_job(project, slurm):
    project.write("study.toml", "command = 'test {x} = 1'\nmode = 'grid'\nspace.x = [1, 2, 3]")
    project.tune("study.toml", status=None)
    project.tune("submit", "study.toml", "--retry-failed", "--", "--hold")
    assert [run["state"] for run in project.runs()] == ["completed", "waiting", "waiting"]
    project.tune("stop", "study.toml")
