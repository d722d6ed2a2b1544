"""A trial that has the top score, but lost a seed or was stopped, never drops out of the ranking without a word."""

from shell_studies import GRID, best, interrupt_once_ready, run, study, warnings

SEARCH = "sampler.kind = 'random'\nspace.x = { int = [1, 1000] }\n"


def test_repeats_that_always_crash_cost_no_trial_its_place_and_soon_stop(project):
    study(project, "mkdir out-$x || exit 1; report $x 1", SEARCH + "trials = 20\nstudy_seed = 0")
    run(project, status=None)
    trials = project.export()["trials"]
    assert best(project)["params"]["x"] == max(trial["params"]["x"] for trial in trials)
    assert 20 < len(project.runs()) <= 24 and "missing from the scores" in warnings(project)


def test_a_leader_with_a_crashed_seed_wins_on_the_others_and_says_so(project):
    study(project, '[ $x$seed = 91 ] && exit 1; report "$x.$seed" 1', GRID + "space.x = [1, 9]\nseeds.count = 2")
    run(project, status=None)
    assert (best(project)["id"], best(project)["n"]) == (1, 1) and "missing from the scores" in warnings(project)


def test_a_leader_that_was_stopped_before_its_last_seed_is_a_lasting_warning(project):
    script = '[ $x$seed = 91 ] && { touch ready; sleep 600; }; report "$x.$seed" 1'
    study(project, script, SEARCH + "trials = 2\nstart = [{ x = 1 }, { x = 9 }]\nseeds.count = 2")
    interrupt_once_ready(project)
    assert "trial 1 leads with 9 on 1 seed, but cannot be the best, since it has not finished" in warnings(project)


def test_a_pruned_run_that_holds_the_best_score_is_pointed_out(project):
    script = "[ $x = 1 ] && report 50 1; report $x 2 && report $x 6"
    pruner = "pruner = { kind = 'asha', min_step = 2, max_step = 6 }\nmetric.score = 'best'"
    study(project, script, f"{SEARCH}trials = 2\nstart = [{{ x = 9 }}, {{ x = 1 }}]\n{pruner}")
    run(project)
    assert "Trial 1 reached 50 before it was pruned" in project.tune("best", "study.toml").stdout


def test_no_value_of_a_seed_parameter_wins(project):
    study(project, "report $seed 1", GRID + "space.seed = [1, 2, 3]")
    run(project)
    assert (best(project)["score"], best(project)["params"]) == (2, {})


def test_a_run_that_blows_up_on_one_task_does_not_get_another_trial_pruned(project):
    script = """
        case $task in a) set 1.0 0.9 0.8 0.7 0.85 ;; b) set 6 5 4 3 1 ;; esac
        shift $TUNE_TRIAL
        report $1 2 || exit 0
        if [ $TUNE_TRIAL$task = 3a ]; then report 1e6 4; else report $1 4; fi
    """
    tasks = "tasks = { values = ['a', 'b'], range = { a = [0, 10], b = [0, 10] } }"
    pruner = "pruner = { kind = 'asha', min_step = 2, max_step = 4 }"
    study(project, script, f"{SEARCH}trials = 5\ndirection = 'minimize'\n{tasks}\n{pruner}")
    run(project)
    assert best(project)["id"] == 4


def test_a_repeat_that_reports_nan_and_then_crashes_fails_its_trial(project):
    script = "mkdir out-$x || { report nan 1; exit 1; }; report $x 1"
    study(project, script, SEARCH + "trials = 4\nseeds.count = 'auto'")
    run(project, status=None)
    (repeated,) = (trial for trial in project.export()["trials"] if len(trial["runs"]) > 1)
    assert (repeated["state"], repeated["excluded"]) == ("failed", "failed")
