"""Runs hear that a job is to end, and have time to save, however Slurm says so and whatever it tracks."""

import os
import signal
import sys

import pytest
from clusters import GatedStudy, cluster, listener
from harness import TUNE, wait_until

pytestmark = pytest.mark.remote

SITE = """
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=low Nodes=n1,n2 GraceTime=600
PartitionName=urgent Nodes=n1,n2 PriorityTier=10
"""
PREEMPT = ["sbatch", "-p", "urgent", "-N2", "--exclusive", "-o", "/dev/null", "--wrap", "true"]
LISTENER = listener(saving_seconds=3)


@pytest.fixture
def slurm(project, request):
    settings = {"PROCTRACK": getattr(request, "param", ""), "KILL_WAIT": "60", "SLURM_EXTRA": SITE}
    with cluster("with-slurm.sh", settings) as running:
        project.env.update(running.variables, CUDA_VISIBLE_DEVICES=None)
        yield running


def listening_study(project, table="", grace=1):
    study = GatedStudy(project, 1, f"[run]\ncheckpoints = true\ngrace = {grace}\n{table}")
    project.write("listener.py", LISTENER)
    project.write("gated.sh", f'exec {sys.executable} -S listener.py "$@"')
    return study


def heard(study):
    return [path.read_text() for path in study.gate.glob("*.1.heard")]


def assert_saves_after_one_signal(study):
    wait_until(lambda: (study.gate / "0.1.saved").exists(), "the checkpoint")
    assert heard(study) == ["SIGTERM"]


def wait_for_the_listening_step(project, study):
    wait_until(study.starts, "the run")
    is_listening = lambda line: line.startswith("/bin/sh -c for name in TERM")  # noqa: E731
    wait_until(lambda: any(map(is_listening, project.processes().values())), "the step")


@pytest.mark.parametrize("slurm", ["pgid"], indirect=True)
def test_a_warning_that_reaches_only_the_agent_is_passed_on(project, slurm):
    study = listening_study(project, "[slurm]")
    tune = project.start("study.toml")
    study.wait_for_starts(1, tune)
    # As under proctrack/cgroup, the step's task is the only process that this signals.
    slurm.run("scancel", "--signal=USR1", "1")
    wait_until(lambda: heard(study) == ["SIGUSR1"], "the warning")
    assert [run["attempts"] for run in study.finish(tune)] == [1]


@pytest.mark.parametrize("only_the_script", [False, True], ids=["to the steps", "to the batch script"])
def test_a_submitted_study_passes_a_warning_on(project, slurm, only_the_script):
    study = listening_study(project)
    project.tune("submit", "study.toml")
    wait_for_the_listening_step(project, study)
    if only_the_script:
        (pid,) = [pid for pid, command in project.processes().items() if " --job " in command]
        os.kill(pid, signal.SIGUSR1)
    else:
        slurm.run("scancel", "--signal=USR1", "1")
    wait_until(lambda: heard(study) == ["SIGUSR1"], "the warning")
    study.release()
    wait_until(lambda: not slurm.run("squeue", "--noheader"), "the job's end")
    assert [(run["state"], run["attempts"]) for run in project.runs()] == [("completed", 1)]


def test_runs_in_a_batch_script_are_warned_of_its_time_limit(project, slurm):
    study = listening_study(project)
    slurm.run("sbatch", "--time=1", "-D", project.root, "-o", "job.log", "--wrap", f"{TUNE} study.toml; sleep 60")
    assert_saves_after_one_signal(study)
    assert slurm.run("squeue", "--noheader", "--format=%T") == "RUNNING\n"


def test_the_runs_of_a_preempted_submitted_job_get_its_grace_time(project, slurm):
    study = listening_study(project)
    project.tune("submit", "study.toml", "--", "-p", "low")
    wait_for_the_listening_step(project, study)
    slurm.run(*PREEMPT)
    assert_saves_after_one_signal(study)
    wait_until(lambda: len(study.starts()) == 2, "the next job")
    project.tune("stop", "study.toml")


@pytest.mark.parametrize("slurm", ["linuxproc", "pgid"], indirect=True)
def test_the_runs_of_a_preempted_job_that_the_study_asked_for_get_its_grace_time(project, slurm):
    study = listening_study(project, "[slurm]\noptions = ['-p', 'low']")
    tune = project.start("study.toml")
    study.wait_for_starts(1, tune)
    slurm.run(*PREEMPT)
    assert_saves_after_one_signal(study)
    study.finish(tune)


def test_runs_in_further_jobs_save_when_the_submitted_job_is_cancelled(project, slurm):
    study = listening_study(project, "[slurm]\njobs = 1", grace=30)
    project.env["SLURM_PARTITION"] = "low"
    project.tune("submit", "study.toml")
    wait_until(study.starts, "the run")
    assert slurm.run("squeue", "--noheader", "--states=running", "--sort=i", "--format=%P").split() == ["gpu", "low"]
    slurm.run("scancel", "1")
    assert_saves_after_one_signal(study)
    wait_until(lambda: not slurm.run("squeue", "--noheader"), "the queue to empty")
