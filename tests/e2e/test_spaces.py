"""Derived values, constraints, weights and none, in whole studies."""

import json
import sys
import tomllib

import yaml

# It scores the sum of its numbers, and keeps its arguments.
TRAIN = """
import json, os, sys, tune_client
json.dump(sys.argv[1:], open(os.environ["TUNE_DIR"] + "/argv.json", "w"))
tune_client.finish(sum(value for value in tune_client.params().values() if isinstance(value, (int, float))))
"""


def write_study(project, text):
    project.write("train.py", TRAIN)
    project.write("study.toml", f"command = {json.dumps([sys.executable, '-S', 'train.py'])}\n{text}")


def trials(project):
    return [trial["params"] for trial in project.export()["trials"]]


def test_a_search_runs_only_what_is_allowed_and_passes_what_it_stores(project):
    write_study(
        project,
        """trials = 14
        study_seed = 3
        constraints = ["minibatch >= 256"]
        [space]
        num-envs = { choice = [4, 8, 16], weights = [1, 1, 2] }
        rollout = { log_int = [32, 512], step = 32 }
        minibatch = { expr = "num-envs * rollout / 4" }
        gap = { log_uniform = [1e-4, 0.1], arg = "" }
        gamma = { expr = "1 - gap" }
        clip = { choice = [0.5], nullable = true }
        wide = { expr = "num-envs > 4", bools = "python" }
        """,
    )
    planned = project.tune("study.toml", "--dry-run").stdout.splitlines()
    assert len(planned) == 10 and all(int(line.split("--minibatch=")[1].split()[0]) >= 256 for line in planned)
    project.tune("study.toml")
    found = trials(project)
    assert len(found) == 14 and {params["clip"] for params in found} == {None, 0.5}
    for run in project.runs():
        params = run["params"]
        assert params["rollout"] % 32 == 0 and params["minibatch"] == params["num-envs"] * params["rollout"] // 4 >= 256
        assert abs(params["gamma"] + params["gap"] - 1) < 1e-15
        passed = [f"--{name}={value}" for name, value in params.items() if name != "gap" and value is not None]
        assert json.loads((project.root / run["dir"] / "argv.json").read_text()) == passed


def test_a_grid_follows_edits_of_its_constraints_and_refuses_one_of_an_expr(project):
    space = "mode = 'grid'\nconstraints = ['{}']\n[space]\na = [1, 2, 3]\nb = [1, 2]\nboth = {{ expr = '{}' }}\n"
    write_study(project, space.format("a > b", "a * b"))
    assert "a grid of 3 runs" in project.tune("study.toml").stderr
    write_study(project, space.format("both <= 2", "a * b"))
    project.tune("study.toml")
    assert [list(params.values()) for params in trials(project)] == [
        [2, 1, 2],
        [3, 1, 3],
        [3, 2, 6],
        [1, 1, 1],
        [1, 2, 2],
    ]
    # The cells that the edit ruled out scored more, but are no longer the grid's.
    best = project.tune("best", "study.toml", "--format", "json")
    assert json.loads(best.stdout)["both"] == 2 and project.export()["trials"][1]["excluded"]
    write_study(project, space.format("both <= 2", "a + b"))
    assert "space.both: a * b -> a + b" in project.tune("study.toml", status=2).stderr


def test_a_failed_trial_that_breaks_a_new_constraint_is_drawn_again(project):
    study = (
        "trials = 4\nstudy_seed = 1\nconstraints = {}\n[space]\nx = {{ uniform = [0, 1] }}\ny = {{ expr = '2 * x' }}\n"
    )
    write_study(project, study.format(["x < 0.5"]))
    project.write("train.py", "raise SystemExit(1)")
    project.tune("study.toml", status=1)
    write_study(project, study.format(["x > 0.5"]))
    project.tune("study.toml", "--retry-failed")
    assert [params["x"] > 0.5 and params["y"] == 2 * params["x"] for params in trials(project)] == [True] * 4


def test_none_is_shown_in_every_format(project):
    write_study(
        project, "mode = 'grid'\ndirection = 'min'\n[space]\nlr = 1\n'opt.clip' = { int = [1, 2], nullable = true }"
    )
    project.tune("study.toml")

    def best(name):
        return project.tune("best", "study.toml", "--format", name)

    assert yaml.safe_load(best("yaml").stdout) == json.loads(best("json").stdout) == {"lr": 1, "opt": {"clip": None}}
    assert tomllib.loads(best("toml").stdout) == {"lr": 1} and "`opt.clip` is none" in best("toml").stderr
    assert "null" in project.tune("table", "study.toml", "--rows", "opt.clip").stdout
