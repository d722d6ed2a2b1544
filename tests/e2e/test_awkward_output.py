"""Scripts that filter, replace or resume their output get their whole curve read, or a lasting warning."""

import pytest
from shell_studies import GRID, best, run, study, warnings

LOSS = GRID + "direction = 'minimize'\nspace.x = [1]\nmetric.score = 'best'\n"
PATTERN = r"metric.pattern = 'step (?<step>\d+) loss (?<reward>\S+)'"
RESUMES = "\nrun = { checkpoints = true, retries = 1 }"
STORED = 'grep -qs {} "$TUNE_DIR"/../../curves/*'


def curve(project):
    return [report[:2] for report in project.runs()[0]["reports"]]


@pytest.mark.parametrize(
    "script",
    [
        'rm -r "$TUNE_DIR"; mkdir "$TUNE_DIR"; for step in 1 2 3; do echo "step $step loss 0.$step"; done',
        'for step in 1 2 3; do echo "step $step loss 0.$step"; done | (sleep 0.1; cat) &',
        'for step in 1 2 3; do echo "step $step loss 0.$step" > /dev/stdout; done; echo done > /dev/stderr',
    ],
)
def test_no_printed_report_is_lost(project, script):
    study(project, script, LOSS + PATTERN)
    run(project)
    assert (curve(project), warnings(project)) == ([[1, 0.1], [2, 0.2], [3, 0.3]], "")
    assert "step 1 loss 0.1" in project.tune("logs", "study.toml", 0).stdout


def test_a_log_that_the_script_overwrites_is_read_on_with_a_lasting_warning(project):
    script = f"""
        echo "step 1 loss 0.1"
        until {STORED.format(0.1)}; do sleep 0.05; done
        echo "step 2 loss 0.2" > "$TUNE_DIR/output.log"
    """
    study(project, script, LOSS + PATTERN)
    run(project)
    assert curve(project) == [[1, 0.1], [2, 0.2]] and "overwrote its `output.log`" in warnings(project)


@pytest.mark.parametrize("command", ["mv", "cp -r"])
def test_a_log_folder_that_is_renamed_or_copied_is_no_second_curve(project, command):
    script = f"""
        cd "$TUNE_DIR"; mkdir live; printf "step,loss\\n1,0.1\\n" > live/m.csv
        until {STORED.format(0.1)}; do sleep 0.05; done
        echo 2,0.2 >> live/m.csv; {command} live best
    """
    study(project, script, LOSS + "metric.file = '*/m.csv'\nmetric.reward = 'loss'\nmetric.step = 'step'")
    run(project)
    assert (curve(project), warnings(project)) == ([[1, 0.1], [2, 0.2]], "")


def test_a_run_with_counted_steps_is_not_pruned_after_a_resume(project):
    script = "for loss in 9 8 7 6; do echo loss $loss$x; [ $loss$x$TUNE_ATTEMPT = 811 ] && exit 1; done; exit 0"
    pruner = "pruner = { kind = 'asha', min_step = 3, max_step = 4 }\nmetric.pattern = 'loss (?<reward>.+)'"
    keys = "direction = 'minimize'\ntrials = 2\nspace.x = { int = [1, 5] }\nstart = [{ x = 5 }, { x = 1 }]"
    study(project, script, f"{keys}\n{pruner}{RESUMES}")
    run(project)
    assert best(project)["score"] == 61 and "counted as step 3" in warnings(project)


def test_counted_matches_go_on_counting_after_a_resume(project):
    script = '[ $TUNE_ATTEMPT = 1 ] && { printf "loss 9\\nloss 1\\n"; exit 1; }; echo "loss 6"'
    study(project, script, LOSS + r"metric.pattern = 'loss (?<reward>\S+)'" + RESUMES)
    run(project)
    assert (curve(project), best(project)["score"], warnings(project)) == ([[1, 9], [2, 1], [3, 6]], 1, "")


def test_counted_rows_of_a_new_file_after_a_resume_are_a_lasting_warning(project):
    script = 'printf "loss\\n9\\n1\\n" > "$TUNE_DIR/$TUNE_ATTEMPT.csv"; [ $TUNE_ATTEMPT = 2 ]'
    study(project, script, LOSS + "metric.file = '*.csv'\nmetric.reward = 'loss'" + RESUMES)
    run(project)
    assert "counted as step 1" in warnings(project)


def test_a_file_that_holds_only_the_latest_object_is_followed_with_a_warning(project):
    script = """
        write() { printf '{"epoch": %s, "loss": %s}' $1 $2 > "$TUNE_DIR/last.json"; }
        # The first value is written until tune has had its chance to read it.
        until grep -qs 0.25 "$TUNE_DIR"/../../curves/*; do
            write 1 0.25; sleep 0.3; rm "$TUNE_DIR/last.json"; sleep 0.3
        done
        write 2 0.5
    """
    study(project, script, LOSS + "metric.file = 'last.json'\nmetric.reward = 'loss'\nmetric.step = 'epoch'")
    run(project)
    assert curve(project) == [[1, 0.25], [2, 0.5]] and "written anew for each row" in warnings(project)


def test_a_rung_judges_the_last_report_of_its_step_if_that_is_the_one_that_counts(project):
    script = "case $x in 1) set 9 8 ;; 2) set 10 1 ;; 3) set 1 10 ;; esac; report $1 1; report $2 1; report $2 3"
    pruner = "pruner = { kind = 'asha', min_step = 1, max_step = 3, reduction_factor = 3 }"
    keys = "trials = 3\nspace.x = { int = [1, 3] }\nstart = [{ x = 1 }, { x = 2 }, { x = 3 }]\nmetric.repeats = 'last'"
    study(project, script, f"direction = 'minimize'\n{keys}\n{pruner}")
    run(project)
    assert [each["state"] for each in project.runs()] == ["completed", "completed", "pruned"]


def metrics_study(project, *reports):
    lines = "; ".join(f"report(1, 2, {metrics})" for metrics in reports)
    study(project, f'python3 -c "from tune_client import report; {lines}"', GRID + "space.x = [1]")


def test_a_metric_that_a_repeated_step_adds_is_stored(project):
    metrics_study(project, None, {"latency": 10})
    run(project)
    run(project, "metric.require=['latency < 15']")
    assert best(project)["metrics"] == {"latency": 10}


def test_a_required_metric_that_changes_at_one_step_has_its_latest_value(project):
    metrics_study(project, {"latency": 30}, {"latency": 1})
    run(project, "metric.require=['latency < 15']")
    assert (best(project)["metrics"], warnings(project)) == ({"latency": 1}, "")
