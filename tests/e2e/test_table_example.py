"""The example with tasks, by the commands at the top of its study file, with fewer trials and steps."""

import json
import shlex

import pytest
from PIL import Image
from scripts import copy_example, overrides


def test_tune_on_three_tasks_then_make_the_table_and_the_figure(project):
    copy_example(project, "tasks")
    lines = (project.root / "study.toml").read_text().splitlines()
    run, table, plot = (shlex.split(line)[2:] for line in lines if line.startswith("#     tune "))
    smaller = overrides(trials=2, confirm__top=1, confirm__seeds=2, command="python3 -S train.py --steps=300")
    project.tune(*run, *smaller)

    results = json.loads(project.tune(*table, "--format", "json").stdout)
    assert results["ranges"] == {"Cliff": [-110, -10], "Lake": [0, 1], "Maze": [-400, 940]}
    (defaults,) = (row for row in results["rows"] if row["key"] == {"lr": 0.1, "epsilon": 0.1})
    confirmations = [run for run in project.export()["trials"][0]["runs"] if run["purpose"] == "confirm"]
    for task, cell in defaults["cells"].items():
        scores = [run["score"] for run in confirmations if run["task"] == task]
        assert (cell["value"], cell["n"]) == (pytest.approx(sum(scores) / 2), 2)

    # With the study's own statistic, the aggregate of a trial is its score.
    flags = ["--rows=trial", "--where=purpose=search", "--stat=iqm", "--format=json"]
    rows = json.loads(project.tune("table", *flags).stdout)["rows"]
    completed = [trial for trial in project.export()["trials"] if trial["state"] == "completed"]
    assert completed
    for trial in completed:
        assert rows[trial["id"]]["aggregate"]["value"] == pytest.approx(trial["score"])

    project.tune(*plot, "--bins", 4)
    assert Image.open(project.root / "curves.png").width == 6.75 * 300
