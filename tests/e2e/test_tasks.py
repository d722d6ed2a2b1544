"""Studies with `[tasks]`, baselines and long confirmations, as a user runs them."""

import json
from pathlib import Path

import pytest

READING = "metric.pattern = '(?<step>\\d+) (?<reward>\\S+)'\nresources.parallel = 1\n"
# On `small` the scores are 0, 9 and 10, and on `large` they are 1000, 900 and 0: only x = 1 is good on both.
SCORES = """
case $task$x in
  small0) score=0;; small1) score=9;; small2) score=10;;
  large0) score=1000;; large1) score=900;; large2) score=0;;
  *) score=$x;;
esac
echo "1 $score"
"""
TWO_TASKS = "tasks.values = ['small', 'large']\nspace.x = { int = [0, 2] }\n"


def starts(*values):
    return f"trials = {len(values)}\nstart = [{', '.join(f'{{ x = {x} }}' for x in values)}]\n"


def study(project, script, keys):
    """The script gets its parameters as variables, and prints a step and a reward."""
    project.write("train.sh", f'for word; do export "${{word#--}}"; done\n{script}\n')
    project.write("study.toml", f"command = 'sh train.sh'\n{READING}{keys}")


def winner(project):
    exported = project.export()
    return exported["trials"][exported["best"]]


@pytest.mark.parametrize("mode", ["mode = 'grid'\n", starts(0, 1, 2)])
def test_a_task_with_large_rewards_has_no_extra_say(project, mode):
    study(project, SCORES, mode + TWO_TASKS)
    project.tune("study.toml")
    best = winner(project)
    assert (best["params"], best["score"]) == ({"x": 1}, pytest.approx(0.9))
    assert best["tasks"] == {"small": {"mean": 9, "n": 1}, "large": {"mean": 900, "n": 1}}
    assert [run["task"] for run in best["runs"]] == ["small", "large"]
    assert len({run["dir"] for run in project.runs()}) == 6
    assert json.loads(project.tune("status", "study.toml", "--json").stdout)["warnings"] == []

    project.tune("study.toml", "--set", "tasks.range={ small = [0, 100], large = [0, 1000] }")
    assert (winner(project)["params"], winner(project)["score"]) == ({"x": 0}, 0.5)
    project.tune("study.toml", "--set", "tasks.aggregate=worst")
    assert (winner(project)["params"], len(project.runs())) == ({"x": 1}, 6)


def test_a_new_task_runs_only_what_is_missing_and_a_renamed_one_is_refused(project):
    study(project, SCORES, starts(0, 1) + TWO_TASKS + "seeds.count = 2")
    project.tune("study.toml")
    project.tune("study.toml", "--set", "tasks.values=['small', 'large', 'new']")
    runs = project.runs()
    assert sorted(run["task"] for run in runs if run["id"] >= 8) == ["new"] * 4
    assert {(run["attempts"], run["outdated"]) for run in runs} == {(1, False)}
    assert winner(project)["tasks"]["new"]["mean"] == 1
    assert "tasks.name" in project.tune("study.toml", "--set", "tasks.name=env", status=2).stderr


def test_a_set_gives_its_members_and_its_length_as_the_dry_run_says(project):
    keys = """mode = 'grid'
        space = { steps = '{tune.max_step}', out = '{task}-{env}' }
        tasks.sets = { 'ALE/Pong' = { env = 'Pong', max_step = 4 }, ant = { env = 'Ant', max_step = 8 } }"""
    study(project, 'echo "$steps 1"', keys)
    planned = project.tune("study.toml", "--dry-run").stdout.splitlines()
    assert planned == [
        "sh train.sh --steps=4 --out=ALE/Pong-Pong --env=Pong",
        "sh train.sh --steps=8 --out=ant-Ant --env=Ant",
    ]
    project.tune("study.toml")
    runs = project.runs()
    assert [" ".join(run["command"]) for run in runs] == planned
    assert json.loads(Path(runs[0]["dir"], "params.json").read_text())["env"] == "Pong"
    assert project.tune("logs", "study.toml", "0", "--task", "ant").stdout == "8 1\n"


def test_a_trial_that_is_far_behind_does_not_start_its_other_tasks(project):
    keys = "tasks.values = ['a', 'b']\nspace.x = { int = [0, 99] }\npruner.max_step = 1"
    study(project, 'echo "1 $x"', starts(96, 97, 98, 99, 0) + keys)
    project.tune("study.toml")
    last = project.export()["trials"][4]
    assert (last["state"], [run["task"] for run in last["runs"]]) == ("pruned", ["a"])


def test_a_cell_with_no_score_on_one_task_cannot_win(project):
    study(project, f'[ "$task$x" = large2 ] && exit\n{SCORES}', "mode = 'grid'\n" + TWO_TASKS)
    project.tune("study.toml", status=1)
    assert project.export()["trials"][2]["rank"] is None


def test_confirmations_tell_trials_apart_on_a_task_where_the_search_tied(project):
    script = '[ "$seed" -lt 1000 ] && echo "1 500" || echo "1 $((199 + 300 * x + seed % 2 * 2))"'
    study(project, script, starts(0, 1) + TWO_TASKS + "confirm = { top = 2, seeds = 2 }")
    project.tune("study.toml")
    best = winner(project)
    assert (best["params"], best["confirmed"]["n"]) == ({"x": 1}, 2)
    assert best["confirmed"]["tasks"]["large"] == {"mean": 500, "n": 2}


LONGER = """space = { x = { int = [0, 9] }, steps = '{tune.max_step}' }
pruner = { kind = 'asha', min_step = 1, max_step = 3 }
"""
# A run that is pruned is killed, so it must still be there when its verdict comes.
CURVE = """echo "1 $x"
[ "$x" = 0 ] && [ "$steps" = 3 ] && exec sleep 600
echo "$steps $((x + steps))"
"""


def test_a_baseline_is_confirmed_beside_the_winner_at_the_longer_length(project):
    study(project, CURVE, starts(9, 1) + LONGER + "confirm = { top = 1, seeds = 2, baseline = true, max_step = 30 }")
    project.tune("study.toml")
    assert [(trial["score"], trial["confirmed"]["mean"]) for trial in project.export()["trials"]] == [(12, 39), (4, 31)]
    baselines = json.loads(project.tune("best", "study.toml", "--json").stdout)["baselines"]
    assert [(baseline["trial"], baseline["lead"]) for baseline in baselines] == [(1, 8)]


def test_a_pruned_trial_is_confirmed_by_name_and_does_not_win_by_its_longer_training(project):
    study(project, CURVE, starts(9, 0) + LONGER)
    project.tune("study.toml")
    assert project.export()["trials"][1]["state"] == "pruned"
    project.tune("confirm", "study.toml", "--trial", "1", "--seeds", "2", "--set", "confirm.max_step=30")
    assert [trial["confirmed"] and trial["confirmed"]["mean"] for trial in project.export()["trials"]] == [None, 30]
    assert winner(project)["id"] == 0
