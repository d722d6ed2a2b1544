"""Studies on ssh hosts, against real sshd."""

import json
import shutil
import signal
from pathlib import Path

import pytest
from clusters import GatedStudy, ssh_hosts
from harness import PATIENCE, require, wait_until

pytestmark = pytest.mark.remote

ONE_SLOT = "[resources]\ngpus = 'none'\nparallel = 1\n"


@pytest.fixture
def hosts(tmp_path):
    banner = tmp_path / "banner"
    banner.write_text("Authorised use only\n")
    with ssh_hosts(f"Banner {banner}", "PasswordAuthentication yes") as running:
        yield running


def test_a_host_that_shares_nothing_gets_the_binary_and_sends_logs_and_curves(project, hosts):
    hosts.on("h1", f"mount -t tmpfs none {project.root}")
    code = hosts.home("h1") / "my code"
    code.mkdir()
    (code / "train.sh").write_text('echo "$GREETING from $(hostname)"\ntune report 1 1\ntune report 2 2\n')
    (hosts.home("h1") / "activate").write_text("export GREETING=hello\n")
    (hosts.home("h1") / ".bashrc").write_text("echo '{\"hello\": 1}'; printf 'no newline'; printf again >&2\n")
    table = hosts.table(["h1"], 'workdir = "~/my code"\nsetup = "cat\\nsource ~/activate"', upload=True)
    project.write("study.toml", f"command = 'sh train.sh'\ntrials = 2\n[space]\nx = {{ uniform = [0, 1] }}\n{table}")
    project.tune("study.toml")
    assert [(run["host"], run["reports"]) for run in project.runs()] == [("h1", [[1, 1], [2, 2]])] * 2
    assert "hello from h1" in project.tune("logs", "study.toml", 1).stdout
    (cached,) = hosts.home("h1").glob(".cache/tune/*/*")
    uploaded = cached.stat().st_ino
    project.tune("study.toml", "--set", "trials=3")
    assert cached.stat().st_ino == uploaded
    assert hosts.leftovers() == []


def test_hosts_that_share_a_home_upload_at_once_and_tcsh_is_a_login_shell(project, hosts, tmp_path):
    require(Path("/usr/bin/tcsh").exists(), "needs tcsh")
    accounts = tmp_path / "passwd"
    accounts.write_text(Path("/etc/passwd").read_text().replace("/root:/bin/bash", "/root:/usr/bin/tcsh"))
    hosts.on("h2", f"mount --bind {hosts.home('h1')} {hosts.home('h2')} && mount --bind {accounts} /etc/passwd")
    assert "tcsh" in hosts.on("h2", "echo $version")
    study = GatedStudy(project, 3, ONE_SLOT + hosts.table(["h1", "h2", "local"], upload=True))
    tune = project.start("study.toml")
    study.wait_for_starts(3, tune)
    assert sorted(run["host"] for run in study.finish(tune)) == ["h1", "h2", "local"]
    assert [path.name for path in hosts.home("h1").glob(".cache/tune/*/*")] == ["tune"]


def test_trials_are_pruned_across_hosts_from_an_unmodified_scripts_output(project, hosts):
    hosts.on("h2", f"mount -t tmpfs none {project.root}/ && mkdir {project.root}/empty")
    leader = project.root.parent / "leader"
    # Trial 0 keeps one host busy until a trial on the other has lost to it.
    script = f"""
        if [ $TUNE_TRIAL = 0 ]; then
          echo step=1 reward=9; until [ -e {leader}.go ]; do sleep 0.1; done; echo step=9 reward=9
        else
          until [ -e {leader}.judged ]; do sleep 0.1; done; echo step=1 reward=1; sleep 600
        fi"""
    project.write(
        "study.toml",
        f"command = '''{script}'''\nshell = true\ntrials = 2\n[space]\nx = {{ uniform = [0, 1] }}\n"
        "[args]\nstyle = 'none'\n[metric]\npattern = 'step=(?P<step>\\d+) reward=(?P<reward>\\d+)'\n"
        f"[pruner]\nkind = 'asha'\nmin_step = 1\nmax_step = 9\n{ONE_SLOT}{hosts.table(['h1', 'h2'])}",
    )
    tune = project.start("study.toml")

    def shown(trial):
        return project.tune("show", "study.toml", trial, status=None).stdout

    wait_until(lambda: "rank 1" in shown(0), "the first verdict")
    leader.with_suffix(".judged").touch()
    wait_until(lambda: "pruned" in shown(1), "the prune")
    leader.with_suffix(".go").touch()
    assert tune.wait(PATIENCE) == 0, tune.output()
    first, second = project.runs()
    assert (first["state"], second["state"]) == ("completed", "pruned")
    assert {first["host"], second["host"]} == {"h1", "h2"}
    assert hosts.leftovers() == []


def test_bad_hosts_are_named_with_their_causes_while_a_good_one_works(project, hosts, tmp_path):
    hosts.alias("down", "HostName 10.77.1.2", "Port 9")
    hosts.alias("locked", "HostName 10.77.1.2", "PubkeyAuthentication no")
    hosts.alias("stranger", "HostName 10.77.1.2", "HostKeyAlias unknown")
    hosts.alias("bare unready foreign", "HostName 10.77.2.2")
    listed = """["h1", "down", "locked", "stranger", { name = "bare", workdir = "/nowhere" },
        { name = "unready", setup = "conda-missing activate rl\\ntrue" },
        { name = "foreign", setup = "uname() { echo Linux ppc64le; }" }]"""
    causes = {
        "down": "Connection refused",
        "locked": "password",
        "stranger": "host key",
        "bare": "folder /nowhere",
        "unready": "conda-missing: command not found",
        "foreign": "ppc64le",
    }
    study = GatedStudy(project, 2, ONE_SLOT + hosts.table(listed, upload=True))
    survey = json.loads(project.tune("gpus", "study.toml", "--json", status=1).stdout)["hosts"]
    assert (survey[0]["error"], survey[0]["slots"]) == (None, 1)
    assert all(causes[host["host"]] in host["error"] for host in survey[1:]), survey
    tune = project.start("study.toml")
    for host, cause in causes.items():
        wait_until(lambda h=host, c=cause: any(f"{h}: " in line and c in line for line in tune.output().splitlines()))
    assert {run["host"] for run in study.finish(tune)} == {"h1"}


def test_no_password_is_tried_on_any_hop(project, hosts, tmp_path):
    # The host takes this key too, but it has a passphrase, so ssh must pass over it.
    guarded = shutil.copy(hosts.config.parent / "user", tmp_path / "guarded")
    shutil.copy(hosts.config.parent / "user.pub", tmp_path / "guarded.pub")
    hosts.run("ssh-keygen", "-p", "-N", "passphrase", "-f", guarded)
    hosts.alias("good-gate", f"IdentityFile {guarded}")
    hosts.alias("gate", "PubkeyAuthentication no")
    hosts.alias("reached", "ProxyJump good-gate")
    hosts.alias("jumped", "ProxyJump gate")
    hosts.alias("chained", "ProxyJump gate,h1")
    hosts.alias("proxied", f"ProxyCommand ssh -F {hosts.config} -W %h:%p gate")
    hosts.alias("good-gate gate reached jumped chained proxied", "HostName 10.77.1.2")
    GatedStudy(project, 1, ONE_SLOT + hosts.table(["reached", "jumped", "chained", "proxied"]))
    reached, *refused = json.loads(project.tune("gpus", "study.toml", "--json", status=1).stdout)["hosts"]
    assert "Failed password" not in (hosts.config.parent / "h1.log").read_text()
    assert reached["error"] is None
    assert ["jump host asked for a password" in host["error"] for host in refused] == [True] * 3, refused


@pytest.mark.parametrize(
    ("program", "cause"),
    [('#!/bin/sh\necho \'{"hello":{"wire":0}}\'; cat', "another release"), (None, "No such file")],
)
def test_a_study_with_no_usable_host_stops(project, hosts, program, cause):
    if program:
        project.write("other", program).chmod(0o755)
    GatedStudy(project, 1, hosts.table(["h1", "h2"], "program = './other'", upload=True))
    errors = project.tune("study.toml", status=1).stderr
    assert all(any(host in line and cause in line for line in errors.splitlines()) for host in ("h1", "h2")), errors


def test_a_cut_link_ends_the_run_there_requeues_it_and_the_host_rejoins(project, hosts):
    study = GatedStudy(project, 1, ONE_SLOT + hosts.table(["h1"]))
    tune = project.start("study.toml")
    study.wait_for_starts(1, tune)
    wait_until(lambda: project.runs()[0]["attempts"], "the attempt to be recorded")
    hosts.run("ip", "link", "set", "to-h1", "down")
    wait_until(lambda: not hosts.leftovers(), "the lease to end the run")
    wait_until(lambda: "no answer" in tune.output(), "the host to be given up")
    hosts.run("ip", "link", "set", "to-h1", "up")
    study.wait_for_starts(2, tune)
    assert [run["attempts"] for run in study.finish(tune)] == [2]


def test_a_suspension_longer_than_the_lease_fails_no_run(project, hosts):
    study = GatedStudy(project, 1, ONE_SLOT + hosts.table(["h1"]))
    tune = project.start("study.toml")
    study.wait_for_starts(1, tune)
    tune.send_signal(signal.SIGSTOP)
    wait_until(lambda: not hosts.leftovers(), "the lease to end the run")
    tune.send_signal(signal.SIGCONT)
    study.wait_for_starts(2, tune)
    study.finish(tune)
    assert "no answer" not in tune.output()


def test_a_host_that_fails_every_run_is_set_aside(project, hosts):
    script = "[ $(hostname) = h1 ] && sleep 0.5"
    project.write(
        "study.toml",
        f"mode = 'grid'\ncommand = '{script}'\nshell = true\n[args]\nstyle = 'none'\n"
        f"[space]\nx = {list(range(16))}\n{ONE_SLOT}{hosts.table(['h1', 'h2'])}",
    )
    assert "set aside" in project.tune("study.toml").stderr
    assert {(run["state"], run["host"]) for run in project.runs()} == {("completed", "h1")}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=lambda how: how.name)
def test_no_remote_process_outlives_tune(project, hosts, how):
    study = GatedStudy(project, 2, ONE_SLOT + hosts.table(["h1", "h2"]))
    tune = project.start("study.toml")
    study.wait_for_starts(2, tune)
    tune.send_signal(how)
    assert tune.wait(PATIENCE) in (130, -signal.SIGKILL)
    wait_until(lambda: not hosts.leftovers() and not project.processes(), "every process to end")
    study.finish(project.start("study.toml"))
