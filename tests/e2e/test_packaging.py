"""Each documented way to install `tune` gives a binary that runs a study outside the checkout."""

import os
import subprocess
import sys

import harness
import pytest
from harness import REPOSITORY
from scripts import copy_example, finished_runs, overrides, states

pytestmark = pytest.mark.packaging


def install(*command):
    # The three installs share their release build of the dependencies.
    target = os.environ.get("CARGO_TARGET_DIR", str(REPOSITORY / "target"))
    subprocess.run(command, cwd=REPOSITORY, env={**os.environ, "CARGO_TARGET_DIR": target}, check=True)


def run_a_study(project, monkeypatch, binary):
    monkeypatch.setattr(harness, "TUNE", str(binary))
    project.env["PYTHONPATH"] = None
    copy_example(project, "cartpole")
    runs = finished_runs(project, *overrides(trials=20, study_seed=1, resources__parallel=1))
    assert set(states(runs)) == {"completed", "pruned"}


@pytest.mark.parametrize("source", [".", f"git+{REPOSITORY.as_uri()}"], ids=["folder", "git"])
def test_pip_installs_the_binary_and_the_client(project, monkeypatch, tmp_path, source):
    venv = tmp_path / "venv"
    install(sys.executable, "-m", "venv", venv)
    install(venv / "bin/pip", "install", source)

    listing = "import os, tune_client; print(*os.listdir(tune_client.__path__[0]))"
    installed = subprocess.check_output([venv / "bin/python", "-I", "-c", listing], text=True).split()
    assert {path.name for path in (REPOSITORY / "python-client/tune_client").glob("*.*")} <= set(installed)
    run_a_study(project, monkeypatch, venv / "bin/tune")


def test_cargo_installs_a_binary_that_carries_the_client(project, monkeypatch, tmp_path):
    install("cargo", "install", "--locked", "--path", ".", "--root", tmp_path / "cargo")
    assert os.listdir(tmp_path / "cargo/bin") == ["tune"]
    run_a_study(project, monkeypatch, tmp_path / "cargo/bin/tune")
