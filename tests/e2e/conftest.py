"""Drives the real binary as a user would."""

import pytest
from harness import Project


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / "project")
    yield made
    made.close()
