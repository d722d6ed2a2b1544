"""Private ssh hosts and a private Slurm cluster, and a study whose runs wait until a test lets them go."""

import contextlib
import ctypes
import os
import shutil
import subprocess
from pathlib import Path

from harness import PATIENCE, REPOSITORY, TUNE, require, unshare, wait_until

CLONE_NEWNET = 0x40000000
HOLD = 'env | grep -E "^(SSH_DIR|SSH_CONFIG_FILE|SLURM_DIR|SLURM_CONF)="; echo ready; cat'
NEEDS = {
    "with-sshd.sh": ["ssh", "sshd", "ip", "unshare"],
    "with-slurm.sh": ["slurmctld", "slurmd", "srun", "munged", "ip", "unshare"],
}
GATED_SCRIPT = """
    echo "$1 ${CUDA_VISIBLE_DEVICES-}" >"$2/$TUNE_TRIAL.new"
    mv "$2/$TUNE_TRIAL.new" "$2/$TUNE_TRIAL.$TUNE_ATTEMPT.start"
    setsid sleep 600 &
    until [ -e "$2/go" ]; do sleep 0.2; done
"""


def enter_network(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "setns")


class Cluster:
    def __init__(self, variables, processes):
        self.variables = variables
        self.namespace = processes

    def run(self, *command, env=os.environ):
        environment = {**env, **self.variables}
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def leftovers(self):
        """The command lines of agents, supervisors and runs on the cluster's hosts."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (folder / "ns/pid").readlink() == self.namespace:
                    found.append((folder / "cmdline").read_text().replace("\0", " "))
        return [line for line in found if any(word in line for word in ("__agent", "__super", "gated.sh", "sleep 600"))]


@contextlib.contextmanager
def cluster(script, settings):
    """While it is open, all that this thread starts is in the cluster's network, which has no route out."""
    require(os.geteuid() == 0, f"{script} needs root")
    missing = [program for program in NEEDS[script] if not shutil.which(program)]
    require(not missing, f"{script} needs {', '.join(missing)}; its first lines name the packages")
    unshare("--net", "--pid", "--mount-proc", "--fork")
    command = ["bash", REPOSITORY / "tests/fixtures" / script, "sh", "-c", HOLD]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env={**os.environ, **settings}, **pipes) as fixture:
        variables = {}
        while (line := fixture.stdout.readline()) != "ready\n":
            assert line, f"{script} did not come up"
            variables.update([line.strip().split("=", 1)])
        (child,) = Path(f"/proc/{fixture.pid}/task/{fixture.pid}/children").read_text().split()
        with open("/proc/thread-self/ns/net") as outside, open(f"/proc/{child}/ns/net") as inside:
            enter_network(inside)
            try:
                yield Cluster(variables, Path(f"/proc/{child}/ns/pid_for_children").readlink())
            finally:
                enter_network(outside)


class SshHosts:
    def __init__(self, running):
        self.run = running.run
        self.leftovers = running.leftovers
        self.config = Path(running.variables["SSH_CONFIG_FILE"])

    def home(self, host):
        return self.config.parent / host

    def on(self, host, line):
        return self.run("ssh", "-F", self.config, host, line)

    def alias(self, name, *settings):
        self.config.write_text("\n".join([f"Host {name}", *settings, self.config.read_text()]))

    def table(self, hosts, more="", upload=False):
        program = "" if upload else f"program = '{TUNE}'\n"
        return f"[ssh]\nhosts = {hosts}\noptions = ['-F', '{self.config}']\n{program}{more}\n"


@contextlib.contextmanager
def ssh_hosts(*sshd_settings):
    with cluster("with-sshd.sh", {"SSHD_EXTRA": "\n".join(sshd_settings)}) as running:
        yield SshHosts(running)


class GatedStudy:
    """A grid whose runs each leave a daemon, and end only after `release`."""

    def __init__(self, project, runs, tables):
        self.project = project
        self.gate = project.root / "gate"
        self.gate.mkdir()
        project.write("gated.sh", GATED_SCRIPT)
        head = f'mode = "grid"\ncommand = "sh gated.sh {{tune.host}} {self.gate}"\n[space]\nx = {list(range(runs))}\n'
        project.write("study.toml", head + tables)

    def starts(self):
        """The host and the mask of each attempt so far."""
        return sorted(tuple(path.read_text().split()) for path in self.gate.glob("*.start"))

    def wait_for_starts(self, count, tune):
        wait_until(lambda: len(self.starts()) >= count or tune.poll() is not None, f"{count} attempts")
        assert len(self.starts()) >= count, tune.output()
        return self.starts()

    def release(self):
        (self.gate / "go").touch()

    def finish(self, tune):
        """Returns the runs, all of which must have completed."""
        self.release()
        assert tune.wait(PATIENCE) == 0, tune.output()
        runs = self.project.runs()
        assert {run["state"] for run in runs} == {"completed"}
        return runs


def listener(saving_seconds):
    """A script that notes each signal, and after SIGTERM takes this long to save."""
    return LISTENER.replace("SAVING_SECONDS", str(saving_seconds))


LISTENER = """
    import os, pathlib, signal, sys, time
    gate, name = pathlib.Path(sys.argv[2]), "{TUNE_TRIAL}.{TUNE_ATTEMPT}".format(**os.environ)
    heard = []

    def note(number, _):
        heard.append(signal.Signals(number).name)
        (gate / f"{name}.heard").write_text(" ".join(heard))

    signal.signal(signal.SIGUSR1, note)
    signal.signal(signal.SIGTERM, note)
    (gate / f"{name}.start").touch()
    while "SIGTERM" not in heard and not (gate / "go").exists():
        time.sleep(0.1)
    if "SIGTERM" in heard:
        time.sleep(SAVING_SECONDS)
        (gate / f"{name}.saved").touch()
"""
