"""A score belongs to the values, constants and code that produced it, whatever is edited, retried or interrupted."""

import json
import signal
import sys

import pytest
from harness import TUNE, wait_until

GRID = "mode = 'grid'\n"


def study(project, script, keys):
    """The script gets its parameters as variables, and `report` as a function."""
    prelude = f'for word; do export "${{word#--}}"; done\nreport() {{ {TUNE} report "$@"; }}\n'
    project.write("train.sh", f"{prelude}{script}\n")
    project.write("study.toml", f"command = 'sh train.sh'\nresources.parallel = 1\n{keys}")


def run(project, *settings, flags=(), status=0):
    return project.tune("study.toml", *flags, *(word for each in settings for word in ("--set", each)), status=status)


def warnings(project):
    """`status` and `best` must agree on them."""
    status, best = (json.loads(project.tune(verb, "study.toml", "--json").stdout) for verb in ("status", "best"))
    assert status["warnings"] == best["warnings"]
    return " ".join(status["warnings"])


def interrupt_once_ready(project):
    process = project.start("study.toml")
    wait_until((project.root / "ready").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130, process.output()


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


def test_a_changed_constant_runs_nothing_again_and_is_named_beside_later_cells(project):
    study(project, "report $((c + x)) 1", GRID + "space.x = [1, 2]\nspace.c = 100")
    run(project)
    assert "space.c: 100 -> 0" in run(project, "space.c=0", status=2).stderr
    run(project, "space.c=0", flags=["--accept-changes"])
    assert len(project.runs()) == 2
    run(project, "space.c=0", "space.x=[1, 2, 3]")
    given = [(each["params"]["c"], each["score"], each["outdated"]) for each in project.runs()]
    assert given == [(100, 101, True), (100, 102, True), (0, 3, False)]
    assert "space.c" in warnings(project)


def test_a_changed_member_of_a_set_marks_the_results_of_that_set_alone(project):
    study(project, 'report "$width" 1', GRID + "space.size.sets = { small = { width = 9 }, big = { width = 5 } }")
    run(project)
    run(project, "space.size.sets.small.width=1")
    assert [(each["score"], each["outdated"]) for each in project.runs()] == [(9, True), (5, False), (1, False)]
    assert "`small`" in warnings(project)


def test_confirmations_from_before_an_edit_are_not_pooled_with_later_ones(project):
    study(project, "report $((c + seed % 2)) 1", "trials = 1\nspace.x = { int = [1, 9] }\nspace.c = 100")
    run(project)
    project.tune("confirm", "study.toml", "--seeds", "2")
    project.tune("confirm", "study.toml", "--seeds", "4", "--set", "space.c=0", "--accept-changes")
    confirmed = project.export()["trials"][0]["confirmed"]
    assert (confirmed["mean"], confirmed["n"]) == (0.5, 4)


def test_a_parameter_that_a_confirmed_trial_is_older_than_is_named(project):
    study(project, 'report "${Y:-1}" 1', "trials = 1\nspace.x = { int = [1, 9] }")
    run(project)
    edits = ["--set", "space.y={ uniform = [10, 20] }", "--set", "env.Y={y}"]
    project.tune("confirm", "study.toml", "--seeds", "1", *edits)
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


def test_a_run_that_ends_far_before_max_step_leaves_a_warning(project):
    study(project, "report 100 2", "trials = 1\npruner.max_step = 90")
    run(project)
    assert "`max_step` is 90" in warnings(project)


def test_reports_that_all_have_one_step_are_counted_as_dropped(project):
    study(project, "for reward in 1 2 3 4 5; do report $reward 0; done", "trials = 1")
    run(project)
    assert "4 reports dropped" in warnings(project)
    assert "repeats" in warnings(project)


def test_a_script_that_is_edited_while_the_study_runs_is_named(project):
    edit = "sed 's/bonus=0/bonus=100/' train.sh > edited && mv edited train.sh"
    study(project, f'bonus=0\n[ "$x" = 2 ] && {edit}\nreport $((bonus + x)) 1', GRID + "space.x = [1, 2, 3]")
    run(project)
    assert [(each["score"], each["outdated"]) for each in project.runs()] == [(1, True), (2, True), (103, False)]
    assert "train.sh" in warnings(project)
