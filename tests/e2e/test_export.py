"""`tune export`, read as its users read it."""

import csv
import io
import json
import math

import pandas
import pytest
from harness import Project

TEXTS = ["=1+1", "-x", " @SUM(A1)", "-0.5", 'a,"b"\nc', "é\u009b"]


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("grid") / "project")
    project.write(
        "train.py",
        """
        import os, sys
        from tune_client import params, report
        report(float("nan"), 1)
        report(float("-inf"), 2)
        report(-0.1 - int(os.environ["TUNE_TRIAL"]), 3, {"loss": 0.25, "lr": 7})
        sys.exit(os.environ["TOKEN"] if params()["=text"] == "-x" else 0)
        """,
    )
    project.write(
        "study.toml",
        f"""
        command = "python3 train.py"
        mode = "grid"
        args.style = "none"
        env.TOKEN = "hunter2"
        [space]
        "=text" = {json.dumps(TEXTS)}
        lr = -1e-7
        score = "mine"
        layers = [[64, 64]]
        """,
    )
    project.tune("study.toml", status=1)
    return project


def sheet(project, *flags):
    return io.StringIO(project.tune("export", "study.toml", "--format", "csv", *flags).stdout)


def test_json_holds_everything_but_the_environment(grid):
    text = grid.tune("export", "study.toml").stdout
    assert "hunter2" not in text and "\u009b" not in text
    export = json.loads(text, parse_constant=pytest.fail)
    assert (export["direction"], export["best"]) == ("maximize", 0)
    assert [trial["params"]["=text"] for trial in export["trials"]] == TEXTS
    run, failed = (trial["runs"][0] for trial in export["trials"][:2])
    assert run["reports"] == [[1, "nan"], [2, "-inf"], [3, -0.1]]
    assert run["metrics"] == {"loss": [[3, 0.25]], "lr": [[3, 7]]}
    assert (run["purpose"], run["reason"], run["attempts"], run["host"], run["gpus"]) == ("grid", None, 1, "local", [])
    assert run["command"] == ["python3", "train.py"]
    assert (failed["state"], failed["reason"], failed["score"]) == ("failed", "exit_code", None)


def test_pandas_reads_a_row_per_run(grid):
    runs = pandas.read_csv(sheet(grid))
    assert list(runs["trial"]) == list(range(6))
    assert runs["score"][0] == -0.1 and math.isnan(runs["score"][1])
    assert (runs["lr"][0], runs["param.score"][0], json.loads(runs["layers"][0])) == (-1e-7, "mine", [64, 64])
    assert runs["reason"][1] == "exit_code"


def test_pandas_reads_a_row_per_report(grid):
    curves = pandas.read_csv(sheet(grid, "--curves"))
    assert len(curves) == 18 and list(curves["step"][:3]) == [1, 2, 3]
    assert math.isnan(curves["reward"][0]) and list(curves["reward"][1:3]) == [-math.inf, -0.1]
    assert (curves["loss"][2], curves["metric.lr"][2], curves["lr"][2]) == (0.25, 7, -1e-7)


def test_text_never_becomes_a_formula(grid):
    cells = [row["'=text"] for row in csv.DictReader(sheet(grid))]
    assert cells == ["'=1+1", "'-x", "' @SUM(A1)", *TEXTS[3:]]


def test_later_columns_follow_the_parameters_and_give_way_to_their_names(project):
    project.write("study.toml", 'command = "true"\nmode = "grid"\nspace = { task = ["a"], commit = "mine" }')
    project.tune("study.toml")
    (row,) = csv.DictReader(sheet(project))
    first = "trial run seed purpose state reason detail score step reports bracket attempts seconds host gpus dir"
    assert " ".join(row) == f"{first} task commit host_dir outdated run.commit dirty files estimate excluded"
    assert (row["commit"], row["host_dir"]) == ("mine", project.runs()[0]["history"][0]["dir"])
