"""With no key set and no warning read, the answer is right, or the study stops and asks."""

import json

import pytest
from harness import PATIENCE, wait_until

GRID = "command = 'python3 -S train.py'\nmode = 'grid'\n"
HEAD = """
import os, random
from tune_client import params, report
given, seed = params(), int(os.environ["TUNE_SEED"])
"""


def write(project, study, body):
    project.write("study.toml", study)
    project.write("train.py", HEAD + body)


def best(project):
    return json.loads(project.tune("best", "--json").stdout)


def winner(project):
    return json.loads(project.tune("best", "--format", "json").stdout)


def test_a_seed_parameter_is_averaged_over_and_confirmed_once_for_each_method(project):
    study = GRID + "space = { algo = ['a', 'b'], train_seed = [0, 1, 2] }"
    write(
        project, study, "s = given['train_seed']; report(10 * (s == 0) if given['algo'] == 'a' else 8 + s % 7 / 100, 1)"
    )
    project.tune("study.toml")
    assert winner(project) == {"algo": "b"}
    project.tune("confirm", "--seeds", 2)
    commands = [tuple(run["command"]) for run in project.runs()]
    assert (len(commands), len(set(commands)), winner(project)) == (10, 10, {"algo": "b"})


def test_the_winner_is_a_method_over_all_environments(project):
    scores = {"a": [5001, 100, -50], "b": [5000, 3000, -4]}
    study = GRID + "space = { algo = ['a', 'b'], env = ['Ant-v4', 'Hopper-v4', 'Reacher-v4'] }"
    write(project, study, f"report({scores}[given['algo']]['AHR'.index(given['env'][0])], 1)")
    project.tune("study.toml")
    assert winner(project) == {"algo": "b"}
    assert [leader["params"]["algo"] for leader in best(project)["best_by_task"]] == ["a", "b", "b"]


def test_a_tiny_lead_on_two_tasks_does_not_outweigh_a_large_one(project):
    scores = {"a": [500, 500, 100], "b": [499.9, 499.9, 3000]}
    study = GRID + "space.algo = ['a', 'b']\ntasks.values = [0, 1, 2]"
    write(project, study, f"report({scores}[given['algo']][int(given['task'])], 1)")
    project.tune("study.toml")
    assert winner(project)["algo"] == "b"


@pytest.mark.parametrize(("noise", "score"), [(50, pytest.approx(150, abs=10)), (0, 150)])
def test_only_noisy_curves_score_the_mean_of_their_tails(project, noise, score):
    body = f"""
random.seed(given["skill"])
for step in range(1, 1001):
    report(random.gauss(given["skill"], 50) if {noise} else given["skill"] * step / 1000, step)
"""
    write(project, GRID + "space.skill = [100, 120, 150]", body)
    project.tune("study.toml")
    assert (winner(project), best(project)["trials"][0]["score"]) == ({"skill": 150}, score)


def test_falling_curves_stop_the_study_until_it_is_told_the_direction(project):
    write(project, GRID + "space.x = [1, 2, 3, 4]", "for step in range(1, 21): report(given['x'] + 10 / step, step)")
    assert "direction" in project.tune("study.toml", status=2).stderr
    assert project.tune("best", "--format", "json", status=1).stdout == ""
    completed = {run["id"] for run in project.runs() if run["state"] == "completed"}
    project.tune("study.toml", "--set", "direction=minimize")
    assert winner(project) == {"x": 1}
    assert completed and all(run["attempts"] == 1 for run in project.runs() if run["id"] in completed)


@pytest.mark.parametrize(("falling", "status"), [(range(1, 6), 0), ([1, 2, 4, 5, 6, 7], 0), (range(1, 21), 2)])
def test_it_takes_more_than_a_few_unlucky_runs_to_suspect_a_loss(project, falling, status):
    body = f"for step in range(1, 21): report(20 + (-step if given['x'] in {falling} else step) / 2, step)"
    write(project, GRID + f"space.x = {list(range(1, 21))}", body)
    project.tune("study.toml", "--set", "resources.parallel=1", status=status)
    completed = [run for run in project.runs() if run["state"] == "completed"]
    assert len(completed) == (6 if status else 20)


def test_a_metric_named_like_a_loss_is_asked_about_before_anything_runs(project):
    write(project, GRID + "space.x = [1, 2]\nmetric.pattern = 'val_loss: (?<reward>\\S+)'", "print('val_loss: 1')")
    assert "direction" in project.tune("study.toml", status=2).stderr
    assert not (project.root / "study.tune/runs").exists()


def test_a_final_report_at_the_last_step_counts(project):
    write(project, GRID + "space.x = [1]", "report(1, 1); report(2, 2); report(7, 2)")
    project.tune("study.toml")
    assert (best(project)["trials"][0]["score"], best(project)["warnings"]) == (7, [])


def test_steps_that_start_again_are_asked_about(project):
    body = "for phase in (0, 10):\n  for step in range(1, 6): report(phase + step * given['x'], step)"
    write(project, GRID + "space.x = [1, 2]", body)
    assert "restarts" in project.tune("study.toml", status=2).stderr
    project.tune("study.toml", "--set", "metric.restarts=continue")
    assert best(project)["trials"][0]["score"] == 20


def test_only_todays_values_win_or_are_confirmed(project):
    write(project, GRID + "space.batch = [16, 32, 512]", "report(given['batch'] + seed % 7 / 10, 1)")
    project.tune("study.toml")
    project.write("study.toml", GRID + "space.batch = [16, 32]")
    project.tune("confirm", "study.toml", "--seeds", 2)
    removed = project.export()["trials"][2]
    assert (winner(project), removed["excluded"], len(removed["runs"])) == ({"batch": 32}, "removed", 1)


def test_a_new_leader_is_confirmed_as_the_former_was(project):
    write(project, GRID + "space.x = [1, 2]", "report(given['x'] + seed % 7 / 10, 1)")
    project.tune("study.toml")
    project.tune("confirm", "--top", 1, "--seeds", 2)
    project.write("study.toml", GRID + "space.x = [1, 2, 100]")
    project.tune("study.toml")
    assert (winner(project), best(project)["trials"][0]["confirmed"]["n"]) == ({"x": 100}, 2)


def test_an_edited_variable_needs_an_answer_and_an_edited_secret_does_not(project):
    def study(data, token):
        return GRID + f"space.x = [1, 2]\nenv = {{ DATA = '{data}', HF_TOKEN = '{token}' }}"

    write(project, study(100, "first-token"), "report(int(os.environ['DATA']) + given['x'], 1)")
    project.tune("study.toml")
    project.write("study.toml", study(100, "second-token"))
    project.tune("study.toml")
    project.write("study.toml", study(0, "second-token"))
    assert "--rerun-outdated" in project.tune("study.toml", status=2).stderr
    project.tune("study.toml", "--rerun-outdated")
    assert [trial["score"] for trial in best(project)["trials"]] == [2, 1]


def test_seeds_that_the_script_ignores_are_one_sample(project):
    write(project, GRID + "space.x = [1, 2]\nseeds.count = 3", "report(0, 1); report(given['x'], 2)")
    project.tune("study.toml")
    assert (best(project)["trials"][0]["n"], best(project)["comparison"]) == (1, None)


@pytest.mark.parametrize(("failure", "best_algo"), [("report(float('nan'), 1)", "stable"), ("exit(1)", "fragile")])
def test_a_seed_that_diverged_counts_against_its_method_and_one_that_crashed_is_missing(project, failure, best_algo):
    body = f"""
if (given["algo"], seed) == ("fragile", 0):
    {failure}
else:
    report((92 if given["algo"] == "fragile" else 84) + seed, 1)
"""
    write(project, GRID + "space.algo = ['fragile', 'stable']\nseeds.count = 3", body)
    project.tune("study.toml", status=1)
    assert winner(project) == {"algo": best_algo}


def test_one_lucky_seed_does_not_reach_the_target(project):
    study = "command = 'python3 -S train.py'\ntrials = 5\ntarget = 5\nspace.x = { uniform = [0, 1] }"
    write(project, study, "report(6 if seed == 1 else given['x'], 1)")
    project.tune("study.toml")
    assert len(project.export()["trials"]) == 5


@pytest.mark.parametrize(("setting", "is_private"), [("", True), ("private = false", False)])
def test_only_its_owner_can_open_a_study_directory(project, setting, is_private):
    write(project, GRID + f"space.x = [1]\n{setting}", "report(1, 1)")
    project.tune("study.toml")
    expected = 0o700 if is_private else project.root.stat().st_mode & 0o777
    assert (project.root / "study.tune").stat().st_mode & 0o777 == expected


def test_an_edit_under_a_detached_study_stops_nothing_and_withholds_the_winner(project):
    body = """
import model, time
if given["x"] == 2:
    open("waiting", "w").close()
    while not os.path.exists("go"):
        time.sleep(0.02)
report(model.BONUS + given["x"], 1)
"""
    write(project, GRID.replace(" -S", "") + "space.x = [1, 2, 3, 4]\nresources.parallel = 1", body)
    project.write("model.py", "BONUS = 100")
    project.tune("study.toml", "--detach")
    wait_until((project.root / "waiting").exists)
    project.write("model.py", "BONUS = 0")
    project.write("go", "")
    wait_until(lambda: not project.processes())
    assert [trial["excluded"] for trial in project.export()["trials"]] == ["outdated", "outdated", None, None]
    assert project.tune("best", "--format", "json", status=1).stdout == ""
    project.tune("confirm", "--seeds", 2)
    assert winner(project) == {"x": 4}


def test_a_killed_leader_is_no_rival_at_a_rung(project):
    body = """
import time
report(given["x"], 1)
if given["x"] == 100:
    open("waiting", "w").close()
    time.sleep(600)
report(given["x"], 3)
"""
    study = """
        command = "python3 -S train.py"
        trials = 3
        start = [{ x = 100 }, { x = 10 }, { x = 20 }]
        space.x = { int = [1, 100] }
        pruner = { kind = "asha", min_step = 1, max_step = 3 }
        resources.parallel = 1
    """
    write(project, study, body)
    process = project.start("study.toml")
    wait_until((project.root / "waiting").exists)
    project.tune("kill", "study.toml", 0)
    assert process.wait(PATIENCE) == 0, process.output()
    assert (winner(project), project.export()["trials"][0]["excluded"]) == ({"x": 20}, "killed")


def test_the_table_and_the_hook_have_the_winner_and_the_interval_of_best(project):
    study = GRID + "space.algo = ['a', 'b']\nseeds.count = 3\nhooks.study_end = ['sh', '-c', 'cat > told.json']"
    write(project, study, "report((10 if given['algo'] == 'b' else 1) + seed, 1)")
    project.tune("study.toml")
    assert "8.52 to 13.48" in project.tune("best").stdout
    [marked] = [line for line in project.tune("table", "--format", "markdown").stdout.splitlines() if "| **" in line]
    assert marked.startswith("| b") and "8.5" in marked and "13.5" in marked
    assert json.loads((project.root / "told.json").read_text())["params"] == {"algo": "b"}


@pytest.mark.parametrize(
    "reward",
    ["abs(step - 15) + given['x']", "-200 - 5 * step + given['x']", "random.gauss(100 - step, 30) + given['x']"],
    ids=["dips", "falls below zero", "falls noisily"],
)
def test_a_reward_that_falls_for_a_while_raises_no_question(project, reward):
    body = f"random.seed(given['x'])\nfor step in range(1, 41): report({reward}, step)"
    write(project, GRID + "space.x = [1, 2, 3, 4]", body)
    project.tune("study.toml")
    assert best(project)["warnings"] == []


@pytest.mark.parametrize("score", ["-abs(given['x'] - 0.3)", "int(given['x'] > 0.5)"])
def test_a_script_without_noise_pays_at_most_two_further_runs_and_its_top_score_wins(project, score):
    study = "command = 'python3 -S train.py'\ntrials = 16\nspace.x = { uniform = [0, 1] }"
    write(project, study, f"report({score}, 1)")
    project.tune("study.toml")
    scores = [run["score"] for run in project.runs()]
    assert len(scores) <= 18 and best(project)["trials"][0]["score"] == max(scores)
