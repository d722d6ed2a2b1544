"""Drives the real binary as a user would."""

import json

import pytest
from harness import Project


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / "project")
    yield made
    made.close()
    # The examples are healthy studies, so any lasting warning in one is a false alarm.
    for journal in made.root.glob("*.tune/journal.jsonl") if made.is_example else []:
        assert json.loads(made.tune("status", journal.parent, "--json").stdout)["warnings"] == []
