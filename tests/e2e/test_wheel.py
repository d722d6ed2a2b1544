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


def test_optimize_and_load_work_from_the_wheel_in_an_environment_that_is_not_activated(wheel, project, tmp_path):
    python = tmp_path / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", f"{wheel}[python]"], check=True)
    script = """
        from tune_client import load, optimize
        optimize(lambda x: -abs(x - 2), {"x": [1, 2, 3]}, mode="grid", dir="a.tune")
        print(load("a.tune").best_params, load("a.tune").trials().score.tolist())
    """
    project.write("main.py", script)
    bare = project.environment({"PATH": "/nowhere", "PYTHONPATH": None, "TUNE_BINARY": None})
    printed = subprocess.check_output([python, "main.py"], cwd=project.root, env=bare, text=True)
    assert printed == "{'x': 2} [-1.0, 0.0, -1.0]\n"
