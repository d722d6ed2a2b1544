"""`tune submit` and `tune status` tell what Slurm's queue really holds."""

import json

import pytest
from clusters import cluster
from harness import wait_until

pytestmark = pytest.mark.remote

STUDY = "command = 'touch {x}.ran; true'\nshell = true\nmode = 'grid'\nspace.x = [1]\n"


@pytest.fixture
def slurm(project):
    project.write("study.toml", STUDY)
    prolog = project.write("prolog", f"#!/bin/sh\n[ ! -e {project.root}/broken ]")
    prolog.chmod(0o755)
    site = f"Prolog={prolog}\nPartitionName=short Nodes=n1,n2 MaxTime=60"
    with cluster("with-slurm.sh", {"SLURM_EXTRA": site}) as running:
        project.env.update(running.variables, CUDA_VISIBLE_DEVICES=None)
        yield running


def status(project):
    return " ".join(project.tune("status", "study.toml").stdout.split())


def is_submitted(project):
    return json.loads(project.tune("status", "study.toml", "--json").stdout)["submitted"]


def wait_for_an_empty_queue(slurm):
    wait_until(lambda: not slurm.run("squeue", "--noheader"), "the queue to empty")


def test_a_job_that_can_never_start_is_refused(project, slurm):
    refusal = project.tune("submit", "study.toml", "--", "-p", "short", "--time=10:00:00", status=1)
    assert "never start the job in partition short" in refusal.stderr and not is_submitted(project)
    wait_for_an_empty_queue(slurm)


def test_a_queued_study_shows_its_job_and_starts_nowhere_else_until_that_is_gone(project, slurm):
    assert "job 1 is queued (JobHeldUser)" in project.tune("submit", "study.toml", "--", "--hold").stdout
    assert "job 1 is queued (JobHeldUser)" in status(project) and is_submitted(project)
    for command in (["study.toml"], ["study.toml", "--fresh"], ["study.toml", "--detach"], ["submit", "study.toml"]):
        assert "submitted already: job 1 is queued" in project.tune(*command, status=1).stderr
    assert not list(project.root.glob("*.ran")) and not list(project.root.glob("*.old-*"))
    slurm.run("scancel", "1")
    assert "No Slurm job is left for it: job 1 ended as CANCELLED" in status(project) and not is_submitted(project)
    project.tune("study.toml")
    assert "Slurm" not in status(project)


def test_status_says_so_when_a_prolog_has_failed_the_only_job(project, slurm):
    project.write("broken", "")
    project.tune("submit", "study.toml")
    wait_for_an_empty_queue(slurm)
    assert "No Slurm job is left for it: job 1 ended as " in status(project) and not is_submitted(project)


def test_a_study_under_a_path_that_slurm_would_rewrite_runs(project, slurm):
    path = project.write("a\\b %j/study.toml", STUDY)
    project.tune("submit", path)
    wait_for_an_empty_queue(slurm)
    assert "Finished" in (path.parent / "study.tune/progress.log").read_text()
