"""The signals with which a real Slurm warns a job and ends it."""

import sys

import pytest
from clusters import GatedStudy, cluster, listener
from harness import TUNE, wait_until

pytestmark = pytest.mark.remote

LISTENER = listener(saving_seconds=2)


@pytest.fixture
def slurm(project, request):
    with cluster("with-slurm.sh", {"PROCTRACK": getattr(request, "param", ""), "KILL_WAIT": "30"}) as running:
        project.env.update(running.variables, CUDA_VISIBLE_DEVICES=None)
        yield running


def listening_study(project, runs, table):
    study = GatedStudy(project, runs, f"[run]\ncheckpoints = true\n[resources]\nparallel = {runs}\n{table}")
    project.write("listener.py", LISTENER)
    project.write("gated.sh", f'exec {sys.executable} listener.py "$@"')
    return study


def heard(study):
    return [path.read_text() for path in study.gate.glob("*.heard")]


def test_the_warning_before_a_time_limit_reaches_the_run_and_ends_nothing(project, slurm):
    study = listening_study(project, 1, "[slurm]")
    tune = project.start("study.toml")
    study.wait_for_starts(1, tune)
    # This is how `--signal=USR1@N` is delivered too, but Slurm looks at time limits only twice a minute.
    slurm.run("scancel", "--signal=USR1", "1")
    wait_until(lambda: heard(study) == ["SIGUSR1"], "the warning")
    assert [run["attempts"] for run in study.finish(tune)] == [1]


def test_a_tune_under_srun_outlives_the_warning(project, slurm):
    study = listening_study(project, 1, "")
    slurm.run("sbatch", "-D", project.root, "-o", "job.log", "--wrap", f"srun {TUNE} study.toml; echo exit $?")
    wait_until(study.starts, "the run")
    slurm.run("scancel", "--signal=USR1", "1")
    wait_until(lambda: heard(study) == ["SIGUSR1"], "the warning")
    study.release()
    wait_until(lambda: not slurm.run("squeue", "--noheader"), "the job's end")
    assert (project.root / "job.log").read_text().endswith("exit 0\n")
    assert [(run["state"], run["attempts"]) for run in project.runs()] == [("completed", 1)]


@pytest.mark.parametrize("slurm", ["linuxproc", "pgid"], indirect=True)
def test_at_a_jobs_end_each_run_gets_one_sigterm_and_time_to_save(project, slurm):
    study = listening_study(project, 6, "[slurm]\ngpus_per_job = 0")
    tune = project.start("study.toml")
    study.wait_for_starts(6, tune)
    slurm.run("scancel", "1")
    study.wait_for_starts(12, tune)
    assert heard(study) == ["SIGTERM"] * 6 and len(list(study.gate.glob("*.1.saved"))) == 6
    assert [run["attempts"] for run in study.finish(tune)] == [2] * 6
