"""Who wins when confirmations crash, blow up or are unequal, and whether tables agree with that."""

import json

from shell_studies import GRID, best, best_config, run, study, warnings

STARTS = "trials = 4\nspace.x = { int = [0, 9] }\nstart = [{ x = 1 }, { x = 5 }, { x = 8 }, { x = 9 }]\n"


def confirm(project, *words):
    return project.tune("confirm", "study.toml", *words, status=None)


def table(project, *words):
    return json.loads(project.tune("table", "study.toml", "--rows", "x", "--format", "json", *words).stdout)


def starred(project, *words):
    (row,) = (row for row in table(project, *words)["rows"] if row["aggregate"]["mark"] == "best")
    return row["key"]["x"]


def test_a_poor_trial_does_not_win_because_the_leaders_crashed(project):
    study(project, '[ $x = 9 -a $TUNE_SEED = 1000001 ] && exit 1; report "$x.$TUNE_SEED" 1', STARTS)
    run(project)
    confirm(project, "--top", "1", "--trial", "0", "--seeds", "2")
    assert best(project)["params"] == {"x": 8}
    said = "trial 3 led the search, but cannot be the best"
    assert said in warnings(project) and said in project.tune("best", "study.toml", "--format", "yaml").stderr


def test_a_leader_that_fails_its_long_confirmations_is_not_the_best(project):
    keys = "pruner = { kind = 'none', max_step = 1 }\nconfirm = { top = 1, seeds = 1, max_step = 2, baseline = true }"
    study(
        project,
        "[ $x = 9 -a $seed -ge 1000000 ] && exit 1; report $x $n",
        f"space.n = '{{tune.max_step}}'\n{STARTS}{keys}",
    )
    run(project, status=None)
    assert best(project)["params"]["x"] == 8


def test_a_failed_confirmation_of_a_larger_plan_is_retried(project):
    script = '[ $TUNE_SEED = 1000002 -a $x = 9 -a ! -e mended ] && exit 1; report "$x.$TUNE_SEED" 1'
    study(project, script, STARTS)
    run(project)
    confirm(project, "--top", "2", "--seeds", "3")
    assert best(project)["params"] == {"x": 8}
    project.write("mended", "")
    confirm(project, "--top", "2", "--seeds", "2", "--retry-failed")
    assert (best(project)["params"], warnings(project)) == ({"x": 9}, "")


def test_leaders_that_are_confirmed_by_name_rank_as_if_top_had_chosen_them(project):
    study(project, '[ $TUNE_SEED -lt 1000000 ] || x=$((x - 6)); report "$x.$TUNE_SEED" 1', STARTS)
    run(project)
    confirm(project, "--trial", "2", "--trial", "3", "--seeds", "2")
    assert best(project)["params"] == {"x": 9}


def test_finalists_are_compared_on_the_seeds_that_they_share(project):
    study(project, '[ $TUNE_SEED -gt 1000001 ] && x=99; report "$x.$TUNE_SEED" 1', STARTS)
    run(project)
    confirm(project, "--top", "2", "--seeds", "2")
    confirm(project, "--trial", "2", "--seeds", "3")
    assert best(project)["id"] == 3


def test_a_leader_that_came_after_the_confirmation_is_confirmed_too(project):
    study(project, 'report "$x.$TUNE_SEED" 1', GRID + "space.x = [1, 2]")
    run(project)
    confirm(project, "--seeds", "1")
    run(project, "space.x=[1, 2, 50]")
    assert (best(project)["params"], best(project)["confirmed"]["n"], warnings(project)) == ({"x": 50}, 1, "")


def test_a_trial_with_a_failed_run_is_not_confirmed(project):
    study(project, "[ $x = 5 ] && exit 1; report $x 1", STARTS)
    run(project, status=None)
    assert "--retry-failed" in project.tune("confirm", "study.toml", "--trial", "1", status=2).stderr


def test_equal_values_on_equal_seeds_count_once(project):
    keys = "trials = 6\nspace.x = { choice = [1, 2] }\nseeds.count = 2\nconfirm = { top = 2, seeds = 2 }"
    study(project, 'report "$x.$seed" 1', keys)
    run(project)
    assert sorted(trial["params"]["x"] for trial in project.export()["trials"] if trial["confirmed"]) == [1, 2]
    assert [row["aggregate"]["n"] for row in table(project)["rows"]] == [2, 2]


def test_a_finalist_that_blows_up_does_not_reorder_the_others(project):
    script = """
        case $env$x in a1) loss=1 ;; a2) loss=2 ;; a3) loss=3 ;; b1) loss=0.59 ;; b2) loss=0.58 ;; b3) loss=0.7 ;; esac
        [ $env$x = a3 -a $seed -ge 1000000 ] && loss=1e5
        report $loss 1
    """
    tasks = "tasks = { name = 'env', values = ['a', 'b'] }"
    study(project, script, f"{GRID}direction = 'minimize'\nspace.x = [1, 2, 3]\n{tasks}\nconfirm.seeds = 2")
    run(project)
    assert best(project)["params"]["x"] == starred(project, "--where", "purpose=confirm") == 1


def test_a_table_of_confirmations_has_their_scale_and_no_removed_task(project):
    script = """
        case $env$x in a1) score=2 ;; a2) score=1 ;; b1) score=1 ;; b2) score=1.01 ;; c1) score=9 ;; c2) score=1 ;; esac
        [ $seed -ge 1000000 ] && case $env$x in a1) score=30 ;; a2) score=10 ;; b1) score=50 ;; b2) score=51 ;; esac
        report $score 1
    """
    study(
        project, script, GRID + "space.x = [1, 2]\ntasks = { name = 'env', values = ['a', 'b', 'c'] }\nseeds.count = 1"
    )
    run(project)
    run(project, "tasks.values=['a', 'b']")
    assert all(len(row["cells"]) == 2 for row in table(project)["rows"])
    confirm(project, "--seeds", "1")
    assert best(project)["params"]["x"] == starred(project, "--where", "purpose=confirm") == 1


def test_the_winners_configuration_keeps_the_types_of_placeholders_and_of_typed_numbers(project):
    study(
        project,
        "report 1 1",
        GRID + "space = { bn = [false], w = [64], bn2 = '{bn}', w2 = '{w}', text = '1e-3' }\nargs.bools = 'value'",
    )
    run(project)
    assert best_config(project) == {"bn": False, "w": 64, "bn2": False, "w2": 64, "text": "1e-3"}
    project.tune("grid", "lr=1e-3,1e-4", "--", "sh", "train.sh")
    assert json.loads(project.tune("best", "train.tune", "--format", "json").stdout) == {"lr": 1e-3}
    project.write("next.toml", "command = 'sh train.sh'\ntrials = 1\nwarm_start = ['train.tune']")
    project.tune("next.toml", "--set", "space.lr={ log_uniform = [1e-5, 1e-2] }")
    assert project.runs("next.toml")[0]["params"] == {"lr": 1e-3}
