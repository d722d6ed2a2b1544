"""`tune export --format optuna`, opened with Optuna and optuna-dashboard, and `space` in the JSON export."""

import io
import json
import re
import warnings
from datetime import datetime, timedelta
from wsgiref.util import setup_testing_defaults

import optuna
import optuna_dashboard
import pytest
from harness import Project
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend, JournalStorage

STUDY = """
    command = "python3 -S train.py"
    args.style = "none"
    trials = 14
    study_seed = 3
    sampler.kind = "random"
    constraints = ["lr < 0.09"]
    pruner = { kind = "asha", min_step = 1, max_step = 3 }
    resources.parallel = 1
    [space]
    lr = { log_uniform = [1e-5, 0.1] }
    drop = { uniform = [0, 0.55], step = 0.1 }
    batch = { log_int = [16, 512], step = 16 }
    depth = { int = [2, 8], step = 2 }
    clip = { uniform = [0.5, 2], nullable = true }
    optimizer = { choice = ["adam", "sgd"], weights = [3, 1] }
    momentum = { uniform = [0, 1], when = { optimizer = "sgd" } }
    layers = [[64], [64, 64]]
    size = { sets = { small = { width = 1 }, big = { width = 9 } } }
    half = { expr = "batch / 2" }
    epochs = 3
"""


def write(project, study):
    project.write("study.toml", study)
    project.write(
        "train.py",
        """
        import os, sys
        from tune_client import params, report, seed
        if os.environ["TUNE_TRIAL"] == "2":
            sys.exit(3)
        for step in (1, 2, 3):
            report(params()["lr"] * step * (-1 if seed() >= 1000000 else 1), step, {"latency": params()["lr"] * 100})
        """,
    )


def storage(project):
    path = project.write("study.log", project.tune("export", "study.toml", "--format", "optuna").stdout)
    return JournalStorage(JournalFileBackend(str(path)))


def load(project):
    with warnings.catch_warnings(action="error"):
        return optuna.load_study(study_name="study", storage=storage(project))


def dashboard(project, path):
    request = {"PATH_INFO": path, "wsgi.errors": io.StringIO()}
    setup_testing_defaults(request)
    statuses = []
    body = b"".join(optuna_dashboard.wsgi(storage(project))(request, lambda status, *_: statuses.append(status)))
    assert statuses == ["200 OK"], request["wsgi.errors"].getvalue()
    return json.loads(body)


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("optuna") / "project")
    write(project, STUDY)
    project.tune("study.toml")
    return project


def test_optuna_has_every_trial_with_its_values(searched):
    study, export = load(searched), searched.export()
    assert study.best_trial.number == export["best"] == study.user_attrs["best"]
    names = {"completed": "COMPLETE", "pruned": "PRUNED", "failed": "FAIL"}
    assert {trial["state"] for trial in export["trials"]} == set(names)
    for ours, theirs in zip(export["trials"], study.trials, strict=True):
        assert (theirs.number, theirs.state.name, theirs.value) == (ours["id"], names[ours["state"]], ours["score"])
        given = {name: value for name, value in ours["params"].items() if value is not None}
        assert {**theirs.params, "layers": json.loads(theirs.params["layers"])} == given
        assert theirs.intermediate_values == dict(ours["runs"][0]["reports"])
        assert theirs.datetime_start <= theirs.datetime_complete
    distributions = study.trials[0].distributions
    assert distributions["lr"] == FloatDistribution(1e-5, 0.1, log=True)
    assert distributions["drop"] == FloatDistribution(0, 0.5, step=0.1)
    assert distributions["depth"] == IntDistribution(2, 8, step=2)
    assert distributions["optimizer"] == CategoricalDistribution(["adam", "sgd"])
    # Adding trials makes Optuna check each against its distributions.
    optuna.create_study().add_trials(study.trials)
    study.optimize(lambda trial: trial.suggest_float("lr", 1e-5, 0.1, log=True), n_trials=1)
    assert len(study.trials) == 15


def test_optuna_dashboard_serves_it(searched):
    assert [study["study_name"] for study in dashboard(searched, "/api/studies")["study_summaries"]] == ["study"]
    detail = dashboard(searched, "/api/studies/0")
    assert (len(detail["trials"]), detail["best_trials"][0]["number"]) == (14, searched.export()["best"])


def test_the_json_export_describes_the_space(searched):
    export = searched.export()
    assert export["constraints"] == ["lr < 0.09"]
    assert export["space"] == {
        "lr": {"form": "log_uniform", "low": 1e-5, "high": 0.1},
        "drop": {"form": "uniform", "low": 0, "high": 0.55, "step": 0.1},
        "batch": {"form": "log_int", "low": 16, "high": 512, "step": 16},
        "depth": {"form": "int", "low": 2, "high": 8, "step": 2},
        "clip": {"form": "uniform", "low": 0.5, "high": 2, "nullable": True},
        "optimizer": {"form": "choice", "values": ["adam", "sgd"], "weights": [0.75, 0.25]},
        "momentum": {"form": "uniform", "low": 0, "high": 1, "when": {"optimizer": ["sgd"]}},
        "layers": {"form": "choice", "values": [[64], [64, 64]]},
        "size": {"form": "sets", "values": ["small", "big"], "sets": {"small": {"width": 1}, "big": {"width": 9}}},
        "half": {"form": "expr", "expr": "batch / 2"},
        "epochs": {"form": "constant", "value": 3},
    }


SMALL = 'command = "python3 -S train.py"\nargs.style = "none"\nmode = "grid"\nspace.lr = [0.1, 0.2, 0.25, 0.3, 0.4]\n'


def test_optuna_agrees_on_require_and_on_the_front(project):
    write(project, SMALL + 'metric.require = ["latency < 40"]')
    project.tune("study.toml", status=1)
    assert load(project).best_trial.number == project.export()["best"] == 3
    assert dashboard(project, "/api/studies/0")["best_trials"][0]["number"] == 3
    assert load(project).trials[4].user_attrs["breaks"] == "latency < 40"
    project.tune("study.toml", "--set", "metric.also.latency=minimize", status=1)
    study = load(project)
    assert [direction.name for direction in study.directions] == ["MAXIMIZE", "MINIMIZE"]
    assert sorted(trial.number for trial in study.best_trials) == sorted(project.export()["pareto"]) == [0, 1, 3]
    assert len(dashboard(project, "/api/studies/0")["best_trials"]) == 3


def test_it_says_when_optuna_will_name_another_winner(project):
    write(project, SMALL + "confirm = { top = 2, seeds = 1 }")
    project.tune("study.toml", status=None)
    note = project.tune("export", "study.toml", "--format", "optuna").stderr
    assert "will put trial 4 first" in note and "the best is trial 3" in note
    assert load(project).trials[3].user_attrs["rank"] == 1


def test_trials_from_before_an_edit_stay_inside_their_distributions(project):
    write(project, STUDY.replace("trials = 14", "trials = 4"))
    project.tune("study.toml")
    edits = ["space.lr={ uniform = [0.01, 0.02] }", "space.depth={ int = [3, 9], step = 3 }", "space.drop=['off']"]
    project.tune("study.toml", "--accept-changes", "--set", "trials=6", *(f"--set={edit}" for edit in edits))
    trials = load(project).trials
    optuna.create_study().add_trials(trials)
    assert [trial.params["drop"] for trial in trials] == [
        trial["params"]["drop"] for trial in project.export()["trials"]
    ]


def test_dates_are_local_times_with_no_zone_as_optuna_writes_them(searched):
    def first_start(zone):
        journal = searched.tune("export", "study.toml", "--format", "optuna", env={"TZ": zone}).stdout
        return datetime.fromisoformat(re.search(r'"datetime_start": ?"([^"]+)"', journal)[1])

    greenwich, ahead = first_start("UTC0"), first_start("IST-5:30")
    assert ahead.tzinfo is None and ahead - greenwich == timedelta(hours=5.5)
