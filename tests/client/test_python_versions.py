"""The client's tests again, on the oldest and the newest Python that it supports."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import PATIENCE, require

HERE = Path(__file__).parent
# Interpreters, separated as in PATH.
PYTHONS = [python for python in os.environ.get("TUNE_TEST_PYTHONS", "").split(os.pathsep) if python]


def version_of(python):
    return subprocess.check_output([python, "-c", "import sys; print(*sys.version_info[:2], sep='.')"], text=True)


@pytest.mark.parametrize("version", ["3.8", "3.15"])
def test_the_client_works_on(version):
    python = next((python for python in PYTHONS if version_of(python).strip() == version), None)
    require(python, f"needs Python {version} in TUNE_TEST_PYTHONS")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", HERE, "--ignore", __file__],
        env={**os.environ, "TUNE_TEST_CLIENT_PYTHON": python},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stdout + done.stderr
