"""`tune table` and `tune plot` with no grouping, `--metric`, and the end of the summary."""

import csv
import json

import pytest

TRAIN = """
    for word; do eval "${word#--}"; done
    for step in 1 2; do
        echo "step=$step val_acc=$((x * step + ${seed:-0} % 2)) val_loss=$((x + 10 - step)) size=$x"
    done
"""
METRIC = r"""
    [metric]
    pattern = 'step=(?<step>\d+) val_acc=(?<reward>\S+) val_loss=(?<val_loss>\S+) size=(?<size>\S+)'
"""


def run(project, study):
    project.write("train.sh", TRAIN)
    project.write("study.toml", "    command = 'sh train.sh'\n" + study + METRIC)
    return project.tune("study.toml").stdout


def table(project, *flags):
    return json.loads(project.tune("table", "--format", "json", *flags).stdout)


def test_a_grid_is_shown_by_what_it_varies(project):
    run(project, "mode = 'grid'\nspace = { x = [1, 5], one = [0], env = ['a', 'b'], seed = [0, 1] }")
    rows = table(project)["rows"]
    assert [(row["key"], list(row["cells"])) for row in rows] == [({"x": x}, ["a", "b"]) for x in [1, 5]]
    assert rows[1]["cells"]["a"].items() >= {"value": 10.5, "n": 2, "mark": "best"}.items()

    assert "Wrote project-curves.png" in project.tune("plot").stderr
    assert (project.root / "project-curves.png").read_bytes().startswith(b"\x89PNG")

    losses = table(project, "--metric", "val_loss")
    cells = [row["cells"]["a"] for row in losses["rows"]]
    assert [(cell["value"], cell["mark"]) for cell in cells] == [(9, "best"), (13, None)]
    assert [row["aggregate"]["mark"] for row in table(project, "--metric", "size")["rows"]] == [None, None]
    assert table(project, "--metric", "val_acc")["rows"] == rows
    assert "the choices are val_loss, size" in project.tune("table", "--metric", "los", status=2).stderr
    project.tune("plot", "--metric", "val_loss", "--where", "env=a", "-o", "loss.csv")
    drawn = csv.DictReader((project.root / "loss.csv").read_text().splitlines())
    assert [float(point["value"]) for point in drawn] == [10, 9, 14, 13]


@pytest.mark.parametrize(
    ("confirm", "roles"),
    [
        ("confirm = { top = 2, seeds = 2, baseline = true }", ["best", "baseline", "trial 3"]),
        ("", ["best", "baseline", "trial 3", "trial 2"]),
    ],
)
def test_a_search_shows_its_winner_against_the_baseline_and_the_finalists(project, confirm, roles):
    run(project, f"trials = 1\nspace.x = {{ int = [1, 9] }}\nstart = [{{ x = 1 }}]\nseeds.count = 1\n{confirm}")
    for x in [9, 5, 7, 3]:
        project.tune("add", f"x={x}")
    project.tune("run", "--set", "trials=5")
    rows = table(project)["rows"]
    assert [row["key"]["role"] for row in rows] == roles
    assert rows[0]["aggregate"].items() >= {"n": 2 if confirm else 1, "mark": "best"}.items()
    assert project.tune("table").stdout.split()[:2] == ["role", "val_acc"]
    project.tune("plot", "-o", "curves.svg")
    words = (project.root / "curves.svg").read_text().splitlines()
    assert all(any(label in line for line in words) for label in [*roles, "val_acc (mean)"])


def test_the_summary_ends_with_the_short_command_and_advises_on_a_narrow_range(project):
    summary = run(project, "trials = 30\nstudy_seed = 1\nseeds.count = 1\nspace.x = { int = [1, 1000] }")
    assert summary.splitlines()[-1].strip().startswith("sh train.sh --x=") and "TUNE_DIR" not in summary
    [note] = json.loads(project.tune("best", "--json").stdout)["advice"]["notes"]
    assert note["text"] in " ".join(summary.split())
    assert "TUNE_DIR" not in project.tune("best").stdout and "TUNE_DIR" in project.tune("best", "--full").stdout
