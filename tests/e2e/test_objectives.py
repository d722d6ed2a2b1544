"""`[metric] require` and `also`: who wins, what is shown, and what is pruned."""

import csv
import json

import pytest
from harness import PATIENCE, wait_until

# Accuracy rises with the width, and so does the latency. `LATE` reports the latency only with the last step.
TRAIN = """
    import os
    from tune_client import params, report, seed
    width = params()["width"]
    latency = 4 * width + (100 if seed() == int(os.environ.get("SLOW_SEED", -1)) and width == 4 else 0)
    accuracy = width / 10 - (0.25 if params().get("wasteful") else 0)
    for step in range(1, 5):
        is_known = step == 4 or not os.environ.get("LATE")
        report(accuracy * step / 4, step, {"latency": latency, "memory": width} if is_known else None)
"""
UNDER_20 = 'require = ["latency < 20"]'
FAST = 'also = { latency = "minimize" }'


def write(project, metric, *, top='mode = "grid"', space="width = [1, 3, 4, 5, 8]", rest=""):
    project.write("train.py", TRAIN)
    project.write(
        "study.toml",
        f'command = "python3 -S train.py"\nargs.style = "none"\nresources.parallel = 1\n{top}\n'
        f"[space]\n{space}\n[metric]\n{metric}\n{rest}",
    )


def search(project, metric, widths, *, top="", rest=""):
    starts = "".join(f"[[start]]\nwidth = {width}\n" for width in widths)
    top = f"trials = {len(widths)}\n{top}"
    write(project, metric, top=top, space="width = { uniform = [0, 10] }", rest=starts + rest)


def winners(project):
    """The best trial, as each command names it."""
    documents = [
        json.loads(project.tune(name, "study.toml", "--json", status=None).stdout) for name in ("best", "status")
    ]
    return {document["best"] for document in [*documents, project.export()]}


def states(project):
    return [trial["state"] for trial in project.export()["trials"]]


def test_a_trial_that_breaks_require_is_the_winner_nowhere(project):
    write(project, UNDER_20)
    done = project.tune("study.toml")
    assert "Best: trial 2" in done.stdout and "Metrics: latency 16" in done.stdout
    assert "Trial 4 scored 0.8, but breaks `latency < 20` with latency = 32" in " ".join(done.stdout.split())
    assert [line.split("#")[1][0] for line in done.stderr.splitlines() if " Best " in line] == ["0", "1", "2"]
    assert winners(project) == {2}
    assert project.tune("best", "study.toml", "--format", "toml").stdout == "width = 4\n"
    at_the_limit = project.export()["trials"][3]
    assert [at_the_limit[key] for key in ("state", "rank", "breaks")] == ["completed", None, "latency < 20"]
    assert "breaks require" in project.tune("status", "study.toml").stdout
    assert "It cannot be the best" in project.tune("show", "study.toml", 3).stdout
    assert "latency 32  breaks require" in done.stderr
    rows = list(csv.DictReader(project.tune("export", "study.toml", "--format", "csv").stdout.splitlines()))
    assert [(row["latency"], row["feasible"]) for row in rows[2:4]] == [("16.0", "true"), ("20.0", "false")]
    table = project.tune("table", "study.toml", "--rows", "width").stdout.splitlines()
    assert [line.split()[0] for line in table if line.strip()[:1].isdigit() and "*" in line] == ["4"]


def test_with_no_feasible_trial_there_is_no_winner_and_the_nearest_is_named(project):
    write(project, 'require = ["latency < 2"]')
    project.tune("study.toml")
    said = " ".join(project.tune("best", "study.toml", status=1).stdout.split())
    assert "none meets `[metric] require`. The nearest, trial 0, breaks `latency < 2` with latency = 4" in said
    assert winners(project) == {None}


@pytest.mark.parametrize(
    ("rest", "slow_seed"),
    [
        ("[seeds]\ncount = 2", 1),
        ("[confirm]\ntop = 2\nseeds = 2", 1000001),
        ("[confirm]\ntop = 1\nseeds = 1\nmax_step = 8\n[pruner]\nkind = 'none'\nmax_step = 4", 1000000),
    ],
    ids=["seeds", "confirmation", "longer confirmation"],
)
def test_one_run_that_breaks_require_rules_its_trial_out(project, rest, slow_seed):
    search(project, UNDER_20, [3, 4, 8], top=f'env.SLOW_SEED = "{slow_seed}"', rest=rest)
    if "max_step" in rest:
        project.write(
            "study.toml", (project.root / "study.toml").read_text().replace("train.py", "train.py {tune.max_step}")
        )
    assert "Best: trial 0" in project.tune("study.toml", status=None).stdout
    assert winners(project) == {0}
    assert all(run["purpose"] != "confirm" for run in project.export()["trials"][2]["runs"])


def test_only_a_feasible_trial_reaches_the_target(project):
    search(project, UNDER_20, [8, 1, 4, 2, 3], top="target = 0.35")
    project.tune("study.toml")
    assert states(project)[:3] == ["completed"] * 3 and "completed" not in states(project)[3:]


def test_an_edit_applies_to_the_runs_that_have_ended(project):
    write(project, "")
    project.tune("study.toml")
    assert winners(project) == {4} and "measured" not in (project.root / "study.tune/journal.jsonl").read_text()
    for metric, best in [(UNDER_20, 2), ('require = ["memory <= 5", "latency < 99"]', 3), ("", 4)]:
        write(project, metric)
        project.tune("study.toml")
        assert winners(project) == {best}
    assert [run["attempts"] for run in project.runs()] == [1] * 5

    write(project, 'require = ["energy < 1"]')
    assert "breaks `energy < 1`" in " ".join(project.tune("study.toml").stdout.split())
    assert winners(project) == {None}


@pytest.mark.parametrize("metric", ['require = ["latancy < 20"]', 'also = { latancy = "minimize" }'])
def test_a_missing_metric_is_a_named_failure(project, metric):
    write(project, metric, space="width = [1]")
    project.tune("study.toml", status=1)
    (run,) = project.runs()
    assert (run["state"], run["reason"]) == ("failed", "missing_metric")
    assert "`latancy`" in run["detail"] and "`latency`, `memory`" in run["detail"]


def test_a_metric_counts_from_any_report_and_must_be_finite(project):
    write(project, UNDER_20, space="width = [1, 2, 3]")
    project.write(
        "train.py",
        """
        from tune_client import params, report
        width = params()["width"]
        report(width, 1, {"latency": 5} if width != 2 else None)
        report(width, 2, {"latency": float("nan")} if width == 3 else None)
        report(width, 2, {"latency": 7} if width == 2 else None)
        """,
    )
    project.tune("study.toml", status=1)
    assert [trial["metrics"] for trial in project.export()["trials"]] == [{"latency": 5}, {"latency": 7}, {}]
    assert project.runs()[2]["detail"].endswith("its last value is NaN")


def test_the_front_is_in_every_output(project):
    write(project, f'{FAST}\nrequire = ["memory < 8"]', space="width = [1, 4, 8]\nwasteful = [true, false]")
    summary = project.tune("study.toml").stdout
    export = project.export()
    front = [
        (export["trials"][trial]["params"]["width"], export["trials"][trial]["score"]) for trial in export["pareto"]
    ]
    assert front == [(4, 0.4), (1, 0.1)] and export["best"] == export["pareto"][0]
    for command in ("best", "status"):
        assert json.loads(project.tune(command, "study.toml", "--json").stdout)["pareto"] == export["pareto"]
    for page in (summary, project.tune("best", "study.toml").stdout, project.tune("status", "study.toml").stdout):
        heading, header, *rows = page[page.index("Pareto front") :].splitlines()[:4]
        assert heading == "Pareto front of high score, low latency: 2 trials" and "latency" in header
        assert [int(row.split()[0]) for row in rows] == export["pareto"]


ASHA = '[pruner]\nkind = "asha"\nmin_step = 1\nmax_step = 4\nreduction_factor = 4'


@pytest.mark.parametrize("late", ["", "1"], ids=["known early", "known at the end"])
def test_under_require_only_feasible_runs_prune_others(project, late):
    search(project, UNDER_20, [9, 8, 4, 3], top=f'env.LATE = "{late}"', rest=ASHA)
    project.tune("study.toml")
    assert states(project) == ["completed", "completed", "completed", "pruned"]


@pytest.mark.parametrize(("late", "last"), [("", "pruned"), ("1", "completed")])
def test_under_also_no_run_is_pruned_for_being_cheap(project, late, last):
    trials = [(9, "false"), (4, "false"), (1, "false"), (5, "true")]
    starts = "".join(f"[[start]]\nwidth = {width}\nwasteful = {wasteful}\n" for width, wasteful in trials)
    space = "width = { int = [1, 9] }\nwasteful = [true, false]"
    write(project, FAST, top=f'trials = 4\nenv.LATE = "{late}"', space=space, rest=starts + ASHA)
    project.tune("study.toml")
    assert states(project) == ["completed"] * 3 + [last]
    assert project.export()["pareto"] == [0, 1, 2]


@pytest.mark.parametrize("metric", [FAST, UNDER_20])
def test_a_cheap_trial_is_not_dropped_after_its_first_tasks(project, metric):
    search(project, metric, [9, 8, 7, 6, 2], rest=f'{ASHA}\n[tasks]\nvalues = ["a", "b", "c"]')
    project.tune("study.toml")
    cheap = project.export()["trials"][4]
    assert (cheap["state"], cheap["metrics"]) == ("completed", {"latency": 8})


def test_further_seeds_go_only_to_feasible_trials(project):
    search(project, UNDER_20, [9, 8, 7, 6, 4.5, 4, 3, 2], rest='[seeds]\ncount = "auto"')
    project.tune("study.toml")
    repeated = [trial["id"] for trial in project.export()["trials"] if len(trial["runs"]) > 1]
    assert repeated and min(repeated) >= 4 and winners(project) == {4}


def test_a_trial_that_a_later_constraint_rules_out_neither_wins_nor_runs_again(project):
    write(project, "", top='trials = 5\nseeds.count = "auto"')
    project.tune("study.toml")
    before = len(project.runs())
    write(project, "", top='trials = 12\nseeds.count = "auto"\nconstraints = ["width < 5"]\nconfirm.seeds = 1')
    project.tune("study.toml")
    assert {trial["excluded"] for trial in project.export()["trials"] if trial["params"]["width"] >= 5} == {
        "infeasible"
    }
    assert max(run["params"]["width"] for run in project.runs() if run["id"] >= before) == 4
    (best,) = winners(project)
    assert project.export()["trials"][best]["params"] == {"width": 4}


def test_a_reload_applies_require_to_ended_and_to_live_runs(project):
    write(project, "", space="width = [4, 8, 3]")
    hold = 'import time\nwhile width == 3 and not os.path.exists("go"):\n    time.sleep(0.02)\n'
    project.write("train.py", (project.root / "train.py").read_text() + hold)
    process = project.start("study.toml")
    wait_until(lambda: process.output().count("Started") == 3, "the last cell")
    project.tune("reload", "study.toml", "--set", 'metric.require=["latency < 20"]')
    assert winners(project) == {0}
    project.write("go", "")
    assert process.wait(PATIENCE) == 0
    project.tune("reload", "study.toml", "--set", 'metric.require=["memory < 4"]')
    assert winners(project) == {2}
