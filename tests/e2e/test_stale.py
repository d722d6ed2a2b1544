"""A score belongs to the values, constants and code that produced it, whatever is edited, retried or interrupted."""

import sys

import pytest
from harness import PATIENCE, wait_until
from shell_studies import GRID, best, best_config, interrupt_once_ready, run, study, warnings


def test_a_healthy_study_that_is_extended_and_confirmed_has_no_warning(project):
    script = 'for step in 1 2 3 4; do report "$x.$seed$step" $step || exit 0; done'
    study(project, script, "trials = 3\nspace.x = { int = [1, 50] }\nspace.c = 1\npruner.max_step = 4\nseeds.count = 1")
    run(project)
    run(project, "trials=4", "space.x={ int = [1, 99] }", "run.timeout=1h")
    project.tune("confirm", "study.toml", "--top", "1", "--seeds", "2")
    assert warnings(project) == ""
    assert not any(each["outdated"] for each in project.runs())


def test_a_redrawn_trial_starts_in_an_empty_folder_with_no_reports(project):
    script = """
        [ -e "$TUNE_DIR/saved" ] && exit
        touch "$TUNE_DIR/saved"
        [ "$x" -ge 5 ] && report "$x" 5 && touch ready && exec sleep 600
        report "$x" 1"""
    study(project, script, "trials = 1\nspace.x = { int = [5, 6] }\nrun.checkpoints = true")
    interrupt_once_ready(project)
    run(project, "space.x={ int = [0, 1] }")
    [trial] = project.export()["trials"]
    assert trial["score"] == trial["params"]["x"] < 5
    assert trial["runs"][0]["reports"] == [[1, trial["score"]]]


def test_an_accepted_constant_runs_nothing_again_and_each_run_keeps_its_own(project):
    study(project, "report $((c + x)) 1", GRID + "space.x = [1, 2]\nspace.c = 100")
    run(project)
    assert "space.c: 100 -> 0" in run(project, "space.c=0", status=2).stderr
    run(project, "space.c=0", flags=["--accept-changes"])
    assert len(project.runs()) == 2
    run(project, "space.c=0", "space.x=[1, 2, 3]")
    given = [(each["params"]["c"], each["score"], each["outdated"]) for each in project.runs()]
    assert given == [(100, 101, False), (100, 102, False), (0, 3, False)]
    assert warnings(project) == ""


def test_a_changed_member_of_a_set_marks_the_results_of_that_set_alone(project):
    study(project, 'report "$width" 1', GRID + "space.size.sets = { small = { width = 9 }, big = { width = 5 } }")
    run(project)
    run(project, "space.size.sets.small.width=1")
    assert [(each["score"], each["outdated"]) for each in project.runs()] == [(9, True), (5, False), (1, False)]
    assert best(project)["score"] == 5


def test_confirmations_from_before_an_edit_are_not_pooled_with_later_ones(project):
    study(project, "report $((c + seed % 2)) 1", "trials = 1\nspace.x = { int = [1, 9] }\nspace.c = 100")
    run(project)
    project.tune("confirm", "study.toml", "--seeds", "2")
    run(project, "space.c=0", flags=["--rerun-outdated"])
    project.tune("confirm", "study.toml", "--seeds", "4")
    confirmed = best(project)["confirmed"]
    assert (confirmed["mean"], confirmed["n"]) == (0.5, 4)


def test_a_parameter_that_a_confirmed_trial_is_older_than_is_named(project):
    study(project, 'report "${Y:-1}" 1', "trials = 1\nspace.x = { int = [1, 9] }")
    run(project)
    edits = ["--set", "space.y={ uniform = [10, 20] }", "--set", "env.Y={y}"]
    project.tune("confirm", "study.toml", "--seeds", "1", *edits, "--accept-changes")
    assert "`y`" in warnings(project)


def test_a_final_score_outlasts_an_interruption_before_the_exit(project):
    script = f"""
        [ -e ready ] && exit
        report 1 1 && {sys.executable} -c 'import tune_client; tune_client.finish(42)'
        touch ready && exec sleep 600"""
    study(project, script, "trials = 1\nrun.checkpoints = true")
    interrupt_once_ready(project)
    run(project)
    assert [(each["score"], each["attempts"]) for each in project.runs()] == [(42, 2)]


@pytest.mark.parametrize(
    ("keys", "second_attempt", "score", "reports"),
    [(GRID, "true", None, []), ("trials = 1\nmetric.score = 'best'\n", "report 1 2", 1, [[2, 1]])],
)
def test_a_fresh_attempt_owns_no_report_of_the_one_that_crashed(project, keys, second_attempt, score, reports):
    study(project, f'[ "$TUNE_ATTEMPT" = 1 ] && report 99 1 && exit 1\n{second_attempt}', keys + "run.retries = 1")
    run(project)
    [only] = project.runs()
    assert (only["state"], only["score"], only["reports"]) == ("completed", score, reports)


def test_a_run_that_ends_far_before_max_step_has_completed(project):
    study(project, "report 100 2", "trials = 1\npruner.max_step = 90")
    run(project)
    assert (best(project)["score"], warnings(project)) == (100, "")


def test_reports_that_all_have_one_step_all_count(project):
    study(project, "for reward in 1 2 3 4 5; do report $reward 0; done", "trials = 1")
    run(project)
    assert (best(project)["score"], warnings(project)) == (5, "")


def test_a_script_that_is_edited_while_the_study_runs_is_named(project):
    edit = "sed 's/bonus=0/bonus=100/' train.sh > edited && mv edited train.sh"
    study(project, f'bonus=0\n[ "$x" = 2 ] && {edit}\nreport $((bonus + x)) 1', GRID + "space.x = [1, 2, 3]")
    run(project)
    assert [(each["score"], each["outdated"]) for each in project.runs()] == [(1, True), (2, True), (103, False)]
    assert "train.sh" in warnings(project)


def test_the_winner_is_given_with_the_constants_that_it_was_confirmed_with(project):
    keys = "space.w = [1, 2]\nspace.epochs = 1\nspace.h = { expr = 'w * epochs' }"
    study(project, 'report "$h.$TUNE_SEED" 1', GRID + keys)
    run(project)
    project.tune("confirm", "study.toml", "--set", "space.epochs=100", "--accept-changes", "--seeds", "2")
    assert best_config(project) == {"w": 2, "epochs": 100, "h": 200}
    assert "--h=200" in best(project)["command"] and "--h=200" in project.tune("best", "study.toml").stdout


def test_a_trial_that_starts_again_after_a_verdict_is_listed_with_its_new_constants(project):
    script = "report $k 1; [ -e ready ] || { touch ready; sleep 600; }; report $k 3"
    pruner = "pruner = { kind = 'asha', min_step = 1, max_step = 3 }"
    study(project, script, f"trials = 1\nspace.x = {{ int = [1, 50] }}\nspace.k = 10\n{pruner}")
    interrupt_once_ready(project)
    run(project, "space.k=7")
    assert (best(project)["score"], best(project)["params"]["k"], best_config(project)["k"]) == (7, 7, 7)


def test_a_new_constraint_is_checked_against_new_expressions_and_constants(project):
    study(project, "report $w 1", GRID + "space.w = [1, 10, 100]\nspace.d = 1")
    run(project)
    run(project, "space.size={ expr = 'w * d' }", "constraints=['size <= 50']", flags=["--accept-changes"])
    assert best(project)["params"]["w"] == 10 and project.export()["trials"][2]["excluded"] is not None
    assert "cannot become the best" in project.tune("confirm", "study.toml", "--trial", "2", status=2).stderr
    run(project, "space.d=10", "constraints=['w * d <= 50']", flags=["--accept-changes"])
    assert best(project)["params"]["w"] == 1


@pytest.mark.parametrize("ending", ["exit 1", "touch ready; sleep 600"])
def test_a_cell_does_not_wait_for_a_seed_that_was_taken_out(project, ending):
    script = f'[ $x$seed = 92 ] && {{ {ending}; }}; report "$x.$seed" 1'
    study(project, script, GRID + "space.x = [1, 9]\nseeds.count = 3")
    run(project, status=None) if ending == "exit 1" else interrupt_once_ready(project)
    run(project, "seeds.count=2", status=None)
    assert best(project)["params"] == {"x": 9}
    assert {trial["n"] for trial in project.export()["trials"]} == {2}


@pytest.mark.parametrize(
    "keys", ["metric.score = 'best'", "pruner = { kind = 'asha', min_step = 1, max_step = 3, reduction_factor = 3 }"]
)
def test_turning_the_direction_scores_and_judges_again(project, keys):
    starts = "start = [{ x = 9 }, { x = 5 }, { x = 1 }]"
    study(project, "report $x 1 && report 0.$x 3", f"trials = 3\nspace.x = {{ int = [1, 9] }}\n{starts}\n{keys}")
    run(project)
    run(project, "direction=minimize", flags=["--accept-changes"])
    assert (best(project)["params"], best(project)["score"]) == ({"x": 1}, 0.1)


def test_confirmations_from_before_an_edit_of_the_base_config_are_run_again(project):
    project.write("base.yaml", "lr: 0\nwd: 0\nseed: 0\n")
    script = """report $(awk '/lr|wd/ { sum += $2 } END { print sum }' "$config") 1"""
    keys = "space.lr = [1, 3]\nconfirm = { top = 1, seeds = 2 }\nargs.config = { base = 'base.yaml' }"
    study(project, script, GRID + keys)
    run(project)
    project.write("base.yaml", "lr: 0\nwd: 10\nseed: 0\n")
    project.tune("confirm", "study.toml", "--top", "2", "--seeds", "3", status=2)
    run(project, flags=["--rerun-outdated"])
    assert (best(project)["params"], best(project)["confirmed"]["mean"]) == ({"lr": 3}, 13)


def test_a_live_confirmation_of_the_old_length_is_not_averaged_with_the_new_ones(project):
    script = 'if [ $n = 10 ]; then touch ready; until [ -e go ]; do sleep 0.05; done; fi; report "$n.$x" $n'
    keys = "trials = 2\nspace.x.choice = [1, 2]\nspace.n = '{tune.max_step}'\npruner = { kind = 'none', max_step = 5 }"
    study(project, script, f"{keys}\nconfirm = {{ top = 2, seeds = 2, max_step = 10 }}")
    process = project.start("study.toml")
    wait_until(lambda: (project.root / "ready").exists() or process.poll() is not None)
    project.tune("reload", "study.toml", "--set", "confirm.max_step=100")
    project.write("go", "")
    assert process.wait(PATIENCE) == 0, process.output()
    assert (best(project)["confirmed"]["mean"], best_config(project)) == (100.2, {"x": 2, "n": 100})


def test_an_added_trial_keeps_its_values_when_the_range_is_narrowed(project):
    study(project, "report $x 1", "trials = 1\nspace.x = { int = [1, 100] }")
    project.tune("add", "study.toml", "x=90")
    run(project, "space.x={ int = [1, 50] }")
    [added] = project.export()["trials"]
    assert (added["score"], added["excluded"]) == (90, "removed")


def test_turning_snapshots_off_is_no_edit_while_the_code_is_the_same(project):
    study(project, "report $x 1", GRID + "space.x = [1, 2]")
    run(project, "code.snapshot=['*.sh']")
    run(project)
    assert (warnings(project), [each["outdated"] for each in project.runs()]) == ("", [False, False])


def test_globs_do_not_look_into_the_copies_that_studies_hold(project):
    keys = GRID + "space.c = { glob = '**/*.yaml' }\ncode.snapshot = ['**/*.sh', '**/*.yaml']"
    study(project, "report 1 1", keys)
    project.write("a.yaml", "")
    project.write("more/b.yaml", "")
    for name in ["one", "two", "three"] * 3:
        project.write(f"{name}.toml", (project.root / "study.toml").read_text())
        project.tune(f"{name}.toml")
    assert [each["params"]["c"] for each in project.runs("one.toml")] == ["a.yaml", "more/b.yaml"]


def test_a_removed_choice_is_not_confirmed_and_the_other_keeps_its_constant(project):
    keys = "space.opt = ['adam', 'sgd']\nspace.k = { value = 5, when.opt = 'sgd' }\nspace.c = 1"
    study(project, 'report "$((9 - ${k:-0})).$TUNE_SEED" 1', GRID + keys)
    run(project)
    project.tune("confirm", "study.toml", "--set", "space.opt=['sgd']", "--top", "1", "--seeds", "1")
    assert best_config(project) == {"opt": "sgd", "k": 5, "c": 1}
