"""The wheel of `./build-wheel` serves a machine that has an old glibc, Python, and no Rust."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import harness
import pytest
from harness import REPOSITORY
from scripts import copy_example, finished_runs, overrides, states

pytestmark = pytest.mark.packaging


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    # A release tests the very file that it publishes.
    folder = os.environ.get("TUNE_TEST_WHEELS")
    if not folder:
        folder = tmp_path_factory.mktemp("dist")
        subprocess.run([REPOSITORY / "build-wheel", folder], check=True)
    [built] = Path(folder).resolve().glob("*.whl")
    return built


def test_the_binary_needs_no_glibc_newer_than_the_wheels_name_says(wheel, tmp_path):
    assert "manylinux_2_17" in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        [name] = [name for name in archive.namelist() if name.endswith("/scripts/tune")]
        binary = archive.extract(name, tmp_path)
    needs = subprocess.check_output(["readelf", "--version-info", binary], text=True)
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", needs)) <= 17


# `monkeypatch` comes before `project`, so that the project's last check still uses the installed binary.
def test_the_wheel_installs_and_runs_a_study_with_nothing_else_on_the_path(wheel, monkeypatch, project, tmp_path):
    programs = tmp_path / "venv/bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    copy_example(project, "cartpole")
    project.env.update(PATH=str(programs), PYTHONPATH=None)
    bare = project.environment()

    subprocess.run(["pip", "install", "--no-index", wheel], env=bare, check=True)
    subprocess.run(["python", "-I", "-c", "import tune_client"], env=bare, check=True)
    monkeypatch.setattr(harness, "TUNE", "tune")
    runs = finished_runs(project, *overrides(trials=20, study_seed=1, resources__parallel=1))
    assert set(states(runs)) == {"completed", "pruned"}
    assert any(run["purpose"] == "confirm" for run in runs)
