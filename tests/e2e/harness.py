"""A folder with a study in it, and ways to run `tune` there."""

import json
import os
import subprocess
import textwrap
import time
import uuid
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
TUNE = os.environ.get("TUNE_BINARY", str(REPOSITORY / "target/debug/tune"))
# Only a bound on a hang: a loaded machine must not fail a test.
PATIENCE = 180


def require(condition, reason):
    if not condition:
        (pytest.fail if os.environ.get("TUNE_TEST_REQUIRE_ALL") == "1" else pytest.skip)(reason)


def unshare(*options):
    """The words that run a command in new namespaces."""
    words = ["unshare", *(["--map-root-user"] if os.geteuid() else []), *options]
    probe = subprocess.run([*words, "true"], capture_output=True, check=False)
    require(probe.returncode == 0, "needs root or user namespaces")
    return words


def wait_until(condition, what="the condition"):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.03)
    return value


class Project:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True)
        self.mark = uuid.uuid4().hex
        # The empty mask keeps tests off a developer's real GPUs. Set a variable to None to remove it.
        self.env = {"CUDA_VISIBLE_DEVICES": "", "PROJECT_MARK": self.mark}
        self.started = []
        self.is_example = False

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def environment(self, extra=None):
        merged = {**os.environ, **self.env, **(extra or {})}
        return {name: value for name, value in merged.items() if value is not None}

    def tune(self, *arguments, status=0, env=None):
        """Runs to the end, and checks the exit status unless `status` is None."""
        done = subprocess.run(
            [TUNE, *map(str, arguments)],
            cwd=self.root,
            env=self.environment(env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert status is None or done.returncode == status, f"exit {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def start(self, *arguments, env=None):
        """Starts in the background. `process.output()` is its stdout and stderr so far."""
        log = self.root.parent / f"tune-{len(self.started)}.log"
        with log.open("w") as sink:
            process = subprocess.Popen(
                [TUNE, *map(str, arguments)],
                cwd=self.root,
                env=self.environment(env),
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                process_group=0,
            )
        process.output = log.read_text
        self.started.append(process)
        return process

    def export(self, study="study.toml"):
        return json.loads(self.tune("export", study, "--format", "json").stdout)

    def runs(self, study="study.toml"):
        return [run for trial in self.export(study)["trials"] for run in trial["runs"]]

    def processes(self):
        """The command line of each live process that descends from this project, by pid."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                if self.mark.encode() in (folder / "environ").read_bytes():
                    found[int(folder.name)] = (folder / "cmdline").read_text(errors="replace").replace("\0", " ")
            except OSError:
                continue
        return found

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
