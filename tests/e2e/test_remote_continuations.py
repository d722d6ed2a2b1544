"""Forks, populations and deletion on ssh hosts that share no files, and under Slurm, against the real daemons."""

from pathlib import Path

import pytest
from clusters import cluster, ssh_hosts
from resumable import POPULATION, SEARCH, model_in, scheduled_weight
from test_continuations import PRINT, PRINTED, SHELL, assert_models_follow_schedules, shell_study, write_shell_study

pytestmark = pytest.mark.remote

KEEP = 'run.keep = { top = 1, files = ["checkpoint-*"] }\n'
SLOTS = "resources = { gpus = 'none', parallel = 1 }\n"


@pytest.fixture
def hosts():
    with ssh_hosts() as running:
        for host in ("h1", "h2"):
            script = SHELL.replace("REPORT", PRINT) + 'hostname >>"$TUNE_DIR/hosts"'
            (running.home(host) / "train.sh").write_text(script)
        yield running


def write_ssh_study(project, hosts, study, listed):
    project.write("study.toml", shell_study(study) + PRINTED + SLOTS + hosts.table(listed, 'workdir = "~"'))


def checkpoints_on(hosts, host):
    return sorted(path.parent.name for path in hosts.home(host).glob("study.tune*/runs/*/checkpoint-last"))


def winners_folder(project):
    return Path(project.tune("best", "--dir").stdout.strip())


def test_a_fork_and_an_extension_cross_hosts_and_clean_reaches_both(project, hosts):
    write_ssh_study(project, hosts, SEARCH, ["h1"])
    project.tune("study.toml")
    write_ssh_study(project, hosts, SEARCH, ["h2"])
    project.tune("fork", "study.toml", 1, "lr=9", "--max-step", 9)
    project.tune("extend", "--trial", 2, "--max-step", 9)
    winner = winners_folder(project)
    assert winner.is_relative_to(project.root)
    assert (model_in(winner), (winner / "hosts").read_text().split()) == ([9, 45], ["h1", "h2"])

    # Back on h1, trial 2 moves its first folder aside.
    write_ssh_study(project, hosts, SEARCH, ["h1"])
    project.tune("extend", "--top", 2, "--max-step", 12)
    assert "trial-2-seed-0.attempt-1" in checkpoints_on(hosts, "h1")
    assert "h2:" in project.tune("clean", "--files", "checkpoint-*", "--top", 1, "--dry-run").stdout
    project.tune("clean", "--files", "checkpoint-*", "--top", 1)
    assert checkpoints_on(hosts, "h1") == ["trial-0-seed-0", "trial-4-seed-0"]
    assert checkpoints_on(hosts, "h2") == ["trial-4-seed-0"]


def test_a_population_crosses_hosts_and_keep_leaves_only_the_winner(project, hosts):
    study = POPULATION.replace("population = 4", "population = 5").replace("max_step = 18", "max_step = 30")
    write_ssh_study(project, hosts, study + KEEP, ["h1", "h2"])
    project.tune("study.toml")
    export, winner = project.export(), winners_folder(project)
    assert model_in(winner) == [30, scheduled_weight(export["trials"][export["best"]], 30)]
    assert "failed" not in [trial["state"] for trial in export["trials"]]
    journeys = [path.read_text().split() for path in hosts.config.parent.glob("h?/study.tune*/runs/*/hosts")]
    assert any(len(set(journey)) == 2 for journey in journeys)
    left = checkpoints_on(hosts, "h1") + checkpoints_on(hosts, "h2")
    assert {name.split(".")[0] for name in left} == {winner.name}


def test_a_population_trains_under_slurm(project):
    with cluster("with-slurm.sh", {}) as slurm:
        project.env.update(slurm.variables, CUDA_VISIBLE_DEVICES=None)
        write_shell_study(project, POPULATION + "slurm = { jobs = 2, gpus_per_job = 1 }\n")
        project.tune("study.toml")
        assert_models_follow_schedules(project)
        assert slurm.run("squeue", "--noheader") == ""
