"""Extensions, forks and populations of other kinds of study and script, in a running study, and after a SIGKILL."""

import json
from pathlib import Path

import pytest
from harness import PATIENCE, wait_until
from resumable import POPULATION, SEARCH, model_in, scheduled_weight

# As in `resumable.TRAIN`, each step adds `lr` to the weight. It waits before or after any step that a test holds up.
SHELL = """
    lr=$1 stop=$2 step=0 weight=0 model=$TUNE_DIR/checkpoint-last/model.json
    hold() { while [ -e "hold-$1" ]; do touch "held-$1"; sleep 0.1; done; }
    mkdir -p "${model%/*}"
    [ ! -e "$model" ] || { set -- $(tr '[],' '   ' <"$model"); step=$1 weight=$2; }
    hold "trial-$TUNE_TRIAL"
    while [ "$step" -lt "$stop" ]; do
        step=$((step + 1)) weight=$((weight + lr))
        REPORT
        echo "[$step, $weight]" >"$model.new" && mv "$model.new" "$model"
        hold "$step"
    done
"""
PRINT = 'echo "step $step weight $weight"'
COMMAND = 'command = "sh train.sh {lr} {tune.stop_step}"'
PRINTED = "metric.pattern = 'step (?P<step>\\d+) weight (?P<reward>\\S+)'\n"


def shell_study(study):
    return study.replace('command = "python3 train.py"', COMMAND).replace("uniform = [0, 1]", "int = [1, 99]")


def write_shell_study(project, study, report=PRINT, metric=PRINTED):
    project.write("train.sh", SHELL.replace("REPORT", report))
    project.write("study.toml", shell_study(study) + metric)


def trials(project):
    return project.export()["trials"]


def models(trial):
    return [model_in(Path(run["dir"])) for run in trial["runs"]]


def with_checkpoints(project):
    return [trial["id"] for trial in trials(project) if Path(trial["runs"][0]["dir"], "checkpoint-last").exists()]


def assert_models_follow_schedules(project):
    finished = [trial for trial in trials(project) if trial["state"] == "completed"]
    assert len(finished) == 4 and any(trial["parent"] for trial in finished)
    for trial in finished:
        assert models(trial) == [[18, scheduled_weight(trial, 18)]]


def kill_at(project, step, *arguments):
    hold = project.write(f"hold-{step}", "")
    tune = project.start(*arguments)
    wait_until(lambda: (project.root / f"held-{step}").exists() or tune.poll() is not None, f"step {step}")
    assert tune.poll() is None, tune.output()
    tune.kill()
    wait_until(lambda: not project.processes(), "the runs to end")
    hold.unlink()


@pytest.mark.parametrize(
    ("report", "metric"),
    [
        ('tune report "$weight" "$step" || exit', ""),
        (
            'csv=$TUNE_DIR/log.csv; [ -e "$csv" ] || echo step,weight >"$csv"; echo "$step,$weight" >>"$csv"',
            'metric = { file = "log.csv", step = "step", reward = "weight" }',
        ),
    ],
    ids=["tune report", "a log that is copied too"],
)
def test_a_shell_script_that_saves_after_its_last_report_trains_a_population(project, report, metric):
    write_shell_study(project, POPULATION + "resources.parallel = 2\n", report, metric)
    project.tune("study.toml")
    assert_models_follow_schedules(project)


def test_a_population_survives_sigkill_within_an_interval_and_at_its_end(project):
    write_shell_study(project, POPULATION + "resources.parallel = 2\n")
    for step in (3, 6, 9, 12, 15, 18):
        kill_at(project, step, "study.toml")
    project.tune("study.toml")
    assert_models_follow_schedules(project)
    assert "failed" not in [run["state"] for run in project.runs()]


def test_an_extension_and_a_fork_survive_sigkill(project):
    write_shell_study(project, SEARCH)
    project.tune("study.toml")
    kill_at(project, 8, "extend", "--max-step", 12)
    kill_at(project, 12, "extend", "--max-step", 12)
    project.tune("extend", "--max-step", 12)
    kill_at(project, 9, "fork", "study.toml", 1, "lr=9", "--max-step", 12)
    project.tune("study.toml")
    assert [models(trial) for trial in trials(project)] == [[[12, 48]], [[6, 18]], [[6, 12]], [[6, 6]], [[12, 72]]]
    assert [point[:2] for point in project.runs()[0]["reports"]] == [[step, 4 * step] for step in range(1, 13)]


def test_no_fork_takes_the_checkpoint_of_a_failed_extension_for_the_earlier_one(project):
    write_shell_study(project, SEARCH, PRINT + "; [ $step != 8 ] || [ -e mended ] || exit 1")
    project.tune("study.toml")
    project.tune("extend", "--max-step", 9, status=1)
    fork = ["fork", "study.toml", 0, "lr=9", "--max-step", 12]
    assert "extension that failed" in project.tune(*fork, status=2).stderr
    project.write("mended", "")
    project.tune("extend", "--trial", 0, "--max-step", 9)
    project.tune(*fork)
    assert models(trials(project)[4]) == [[12, scheduled_weight(trials(project)[4], 12)]]


def test_a_running_study_takes_on_an_extension_and_a_fork_of_one_trial(project):
    write_shell_study(project, SEARCH + "resources.parallel = 1\n")
    hold = project.write("hold-trial-3", "")
    tune = project.start("study.toml")
    wait_until((project.root / "held-trial-3").exists, "the last trial")
    assert "still running" in project.tune("extend", "--max-step", 9, "--trial", 3, status=2).stderr
    project.tune("fork", "study.toml", 0, "lr=9", "--max-step", 9)
    project.tune("extend", "--max-step", 9)
    hold.unlink()
    assert tune.wait(PATIENCE) == 0, tune.output()
    assert [models(trial) for trial in trials(project)] == [[[9, 36]], [[6, 18]], [[6, 12]], [[6, 6]], [[9, 51]]]


def test_a_grids_cell_is_extended_on_all_its_seeds(project):
    grid = "command = 'sh train.sh {lr}'\nmode = 'grid'\nspace.lr = [1, 2]\nseeds.count = 2\nrun.checkpoints = true\n"
    project.write("train.sh", SHELL.replace("REPORT", PRINT).replace("stop=$2", "stop=${TUNE_STOP_STEP:-6}"))
    project.write("study.toml", grid + PRINTED)
    project.tune("study.toml")
    project.tune("extend", "--max-step", 9)
    project.tune("study.toml")
    assert [models(trial) for trial in trials(project)] == [[[6, 6]] * 2, [[9, 18]] * 2]
    assert json.loads(project.tune("best", "--json").stdout)["trials"][0]["score"] == 18


def test_a_search_with_default_seeds_extends_every_run_of_its_winner(project):
    noisy = 'echo "step $step weight $weight.$((TUNE_SEED % 7))"'
    write_shell_study(
        project, SEARCH.replace("seeds.count = 1", "study_seed = 0").replace("trials = 4", "trials = 8"), noisy
    )
    project.tune("study.toml")
    winner = project.export()["best"]
    project.tune("extend", "--max-step", 9)
    extended = trials(project)[winner]
    assert project.export()["best"] == winner and len(extended["runs"]) > 1
    assert models(extended) == [[9, 9 * extended["params"]["lr"]]] * len(extended["runs"])


def test_a_longer_trial_does_not_cost_the_best_shorter_one_its_checkpoint(project):
    write_shell_study(project, SEARCH + 'run.keep = { top = 1, files = ["checkpoint-*"] }\n')
    project.tune("study.toml")
    project.tune("fork", "study.toml", 0, "lr=1", "--max-step", 9)
    assert with_checkpoints(project) == [0, 4]


def test_keep_deletes_nothing_of_a_study_whose_runs_all_fail_at_their_end(project):
    study = SEARCH.replace("trials = 4", "trials = 2").replace(", { lr = 2 }, { lr = 1 }", "")
    write_shell_study(
        project, study + 'run.keep = { top = 1, files = ["checkpoint-*"] }\n', PRINT + "; [ $step != 6 ] || exit 1"
    )
    project.tune("study.toml", status=1)
    project.tune("clean")
    assert with_checkpoints(project) == [0, 1]


def test_a_member_that_diverges_is_replaced(project):
    diverges = f'if [ $TUNE_TRIAL = 1 ]; then echo "step $step weight nan"; else {PRINT}; fi'
    write_shell_study(project, POPULATION + "resources.parallel = 1\n", diverges)
    project.tune("study.toml")
    assert_models_follow_schedules(project)
    assert trials(project)[1]["runs"][0]["reports"][-1][0] == 6


def test_a_population_goes_on_when_its_best_members_checkpoint_is_lost(project):
    write_shell_study(project, POPULATION + "resources.parallel = 1\nstart = [{ lr = 99 }]\n")
    kill_at(project, "trial-3", "study.toml")
    Path(project.runs()[0]["dir"]).rename(project.root / "elsewhere")
    Path(project.runs()[1]["dir"]).rename(project.root / "elsewhere too")
    project.tune("study.toml", status=None)
    assert_models_follow_schedules(project)
