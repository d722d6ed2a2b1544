"""Checkpoints on ssh hosts that share no file system, against real sshd."""

import csv
import signal
from pathlib import Path

import pytest
from clusters import GatedStudy, ssh_hosts
from harness import PATIENCE, Project

pytestmark = pytest.mark.remote

# An attempt adds its name to the run's checkpoint, and shows the test its trial, its host and that checkpoint.
SCRIPT = """
    printf ' %s' "$START" >>"$TUNE_DIR/checkpoint"
    echo "$TUNE_TRIAL $1 $(cat "$TUNE_DIR/checkpoint")" >"$2/$TUNE_TRIAL.new"
    mv "$2/$TUNE_TRIAL.new" "$2/$TUNE_TRIAL.start"
    until [ -e "$2/go" ]; do sleep 0.2; done
"""


@pytest.fixture
def hosts():
    with ssh_hosts() as running:
        for host in ("h1", "h2"):
            (running.home(host) / "gated.sh").write_text(SCRIPT)
        yield running


class RestartedStudy(GatedStudy):
    """Each host has the study directory in its own home."""

    def __init__(self, project, hosts, runs):
        super().__init__(project, runs, "[run]\ncheckpoints = true\n[resources]\ngpus = 'none'\nparallel = 1\n")
        self.hosts, self.runs, self.head = hosts, runs, (project.root / "study.toml").read_text()

    def start(self, name, listed, *arguments, slow=None):
        """Starts it on the `listed` hosts, of which `slow` connects late. Returns it and what its attempts found."""
        setup = f"export START={name}; [ $(hostname) != '{slow}' ] || sleep 2"
        self.project.write("study.toml", self.head + self.hosts.table(listed, f'workdir = "~"\nsetup = "{setup}"'))
        for path in self.gate.glob("*.start"):
            path.unlink()
        tune = self.project.start("study.toml", *arguments)
        return tune, self.wait_for_starts(self.runs, tune)

    def start_and_stop(self, *arguments, **options):
        tune, found = self.start(*arguments, **options)
        tune.send_signal(signal.SIGINT)
        assert tune.wait(PATIENCE) == 130, tune.output()
        return found


def test_runs_go_back_to_their_checkpoints_whichever_host_connects_first(project, hosts):
    study = RestartedStudy(project, hosts, 2)
    assert study.start_and_stop("first", ["h1", "h2"], slow="h2") == [("0", "h1", "first"), ("1", "h2", "first")]
    tune, found = study.start("second", ["h1", "h2"], slow="h1")
    assert found == [("0", "h1", "first", "second"), ("1", "h2", "first", "second")]
    study.finish(tune)
    rows = csv.DictReader(project.tune("export", "study.toml", "--format", "csv").stdout.splitlines())
    folders = [(row["host"], Path(row["host_dir"])) for row in rows]
    assert [host for host, folder in folders if folder.is_relative_to(hosts.home(host))] == ["h1", "h2"]
    assert all((folder / "checkpoint").exists() for _, folder in folders)


def test_no_attempt_finds_the_files_of_an_older_attempt_or_an_earlier_study(project, hosts):
    study = RestartedStudy(project, hosts, 1)
    study.start_and_stop("first", ["h1"])
    assert study.start_and_stop("second", ["h2"]) == [("0", "h2", "second")]
    assert study.start_and_stop("third", ["h1"]) == [("0", "h1", "third")]
    # The folder on h2 is now the earlier study's attempt 2, which this study's attempt 3 must not take for its own.
    study.start_and_stop("fresh", ["h1"], "--fresh")
    assert study.start_and_stop("again", ["h1"]) == [("0", "h1", "fresh", "again")]
    assert study.start_and_stop("last", ["h2"]) == [("0", "h2", "last")]
    kept = sorted(path.read_text() for path in hosts.home("h2").glob("study.tune*/runs/*/checkpoint"))
    assert kept == [" last", " second"]


def test_two_studies_with_one_name_and_one_workdir_keep_their_own_checkpoints(project, hosts, tmp_path):
    other = Project(tmp_path / "elsewhere/project")
    try:
        ours, theirs = RestartedStudy(project, hosts, 1), RestartedStudy(other, hosts, 1)
        ours.start_and_stop("ours", ["h1"])
        assert theirs.start_and_stop("theirs", ["h1"]) == [("0", "h1", "theirs")]
        assert ours.start_and_stop("again", ["h1"]) == [("0", "h1", "ours", "again")]
        assert theirs.start_and_stop("again", ["h1"]) == [("0", "h1", "theirs", "again")]
        assert [path.stat().st_mode & 0o777 for path in hosts.home("h1").glob("study.tune*")] == [0o700] * 2
    finally:
        other.close()
