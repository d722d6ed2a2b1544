"""Reloads, snapshots, hooks and `tune fetch` with ssh hosts that share no file system, against real sshd."""

import os

import pytest
from clusters import GatedStudy, ssh_hosts
from harness import PATIENCE, wait_until

pytestmark = pytest.mark.remote
ONE_SLOT = "[resources]\ngpus = 'none'\nparallel = 1\n"


@pytest.fixture
def hosts():
    with ssh_hosts() as running:
        yield running


def test_a_host_that_is_taken_out_finishes_its_run_and_one_that_is_added_gets_the_rest(project, hosts):
    study = GatedStudy(project, 4, ONE_SLOT + hosts.table(["h1"]))
    tune = project.start("study.toml")
    study.wait_for_starts(1, tune)
    project.tune("reload", "study.toml", "--set", "ssh.hosts=['h2']")
    study.wait_for_starts(2, tune)
    assert [(run["host"], run["attempts"]) for run in study.finish(tune)] == [("h1", 1)] + [("h2", 1)] * 3
    wait_until(lambda: hosts.leftovers() == [])


def test_a_host_whose_setup_is_edited_is_entered_anew_when_its_run_has_ended(project, hosts):
    study = GatedStudy(project, 2, ONE_SLOT + hosts.table(["h1"], "setup = 'export ERA=old'"))
    project.write("gated.sh", 'echo "$ERA"\n' + (project.root / "gated.sh").read_text())
    tune = project.start("study.toml")
    study.wait_for_starts(1, tune)
    project.tune("reload", "study.toml", "--set", "ssh.setup=export ERA=new")
    assert [run["attempts"] for run in study.finish(tune)] == [1, 1]
    assert [project.tune("logs", "study.toml", trial).stdout for trial in (0, 1)] == ["old\n", "new\n"]


def test_hosts_get_the_code_once_hooks_run_there_and_fetch_brings_checkpoints_home(project, hosts):
    table = os.urandom(700_000)
    (project.root / "table.bin").write_bytes(table)
    project.write("train.sh", 'echo training; mkdir "$TUNE_DIR/model"; cp table.bin "$TUNE_DIR/model/it\'s last.pt"')
    project.write(
        "study.toml",
        "command = 'sh train.sh'\nmode = 'grid'\nspace.x = [1]\ncode.snapshot = ['*.sh', '*.bin']\n"
        + "hooks.run_end = 'hostname >{tune.dir}/hook'\n"
        + ONE_SLOT
        + hosts.table(["h1"], "workdir = '~/not made yet'"),
    )
    project.tune("study.toml")
    project.tune("study.toml", "--set", "space.x=[1, 2]")
    assert (project.root / "study.tune/tune.log").read_text().count("received a snapshot") == 1

    folder = project.root / "study.tune/runs/trial-1-seed-0"
    assert not (folder / "model").exists()
    assert "copied from h1" in project.tune("fetch", "study.toml", 1).stdout
    assert ((folder / "model/it's last.pt").read_bytes(), (folder / "hook").read_text()) == (table, "h1\n")
    assert project.tune("logs", "study.toml", 1).stdout == "training\n"
    hosts.on("h1", "rm -r ~/not*/study.tune/runs")
    assert "No such file" in project.tune("fetch", "study.toml", 1, status=1).stderr
    assert (folder / "model/it's last.pt").read_bytes() == table


def test_fetch_brings_only_the_files_of_the_study_and_the_attempt_that_were_scored(project, hosts):
    project.write("train.sh", 'echo $1 >"$TUNE_DIR/model-$TUNE_ATTEMPT"; [ $TUNE_ATTEMPT$1 != 1old ]')
    head = "command = 'sh train.sh {x}'\nmode = 'grid'\nspace.x = ['old']\ncode.snapshot = ['*.sh']\n"
    project.write("study.toml", head + ONE_SLOT + hosts.table(["h1"], "workdir = '~/own'"))
    project.tune("study.toml", status=1)
    project.tune("fetch", "study.toml", 0)
    project.tune("study.toml", "--retry-failed")
    project.tune("study.toml", "--fresh", "--set", "space.x=['new']")
    project.tune("fetch", "study.tune.old-1", 0)
    models = (project.root / "study.tune.old-1/runs/trial-0-seed-0").glob("model-*")
    assert {model.name: model.read_text() for model in models} == {"model-2": "old\n"}
    hosts.on("h1", "rm -r ~/own/study.tune && cp -r ~/own/study.tune-* ~/own/study.tune")
    assert "another study's now" in project.tune("fetch", "study.tune.old-1", 0, status=1).stderr


def test_fetch_leaves_a_shared_folder_alone(project, hosts):
    study = GatedStudy(project, 1, ONE_SLOT + hosts.table(["h1"]))
    tune = project.start("study.toml")
    study.wait_for_starts(1, tune)
    assert "already here" in project.tune("fetch", "study.toml", 0).stdout
    study.release()
    assert tune.wait(PATIENCE) == 0
