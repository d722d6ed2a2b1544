"""`tune_client.load`, and `tune export --format csv --trials`."""

import io
import math
import sys

import harness
import pandas
import pytest
from harness import REPOSITORY, wait_until

TRAIN = """
    import os, time
    from tune_client import params, report, seed
    x = params()["x"]
    while x == 9 and not os.path.exists("go"):
        time.sleep(0.02)
    assert x != 0
    report(float("nan"), 1, {"early": 5})
    report(x + seed(), 2, {"latency": 10 * x + seed(), "score": -1})
"""
STUDY = f"""
    command = "{sys.executable} -S train.py"
    mode = "grid"
    args.style = "none"
    seeds.count = 2
    resources.parallel = 1
    [space]
    x = VALUES
    version = "1.10"
    formula = "=1+1"
    failed = true
    widths = {{ value = [64, 32] }}
"""


@pytest.fixture
def load(monkeypatch, project):
    monkeypatch.syspath_prepend(REPOSITORY / "python-client")
    monkeypatch.setenv("TUNE_BINARY", harness.TUNE)
    project.write("train.py", TRAIN)
    from tune_client import load

    return load


def test_the_tables_have_typed_values_and_every_metric(project, load):
    study_file = project.write("study.toml", STUDY.replace("VALUES", "[1, 4, 0]"))
    project.tune("study.toml", status=1)
    study = load(study_file)
    constants = {"version": "1.10", "formula": "=1+1", "failed": True, "widths": [64, 32]}
    assert (study.best_params, study.best_score, study.best_trial) == ({"x": 4, **constants}, 4.5, 1)
    assert type(study.best_params["x"]) is int

    trials = study.trials()
    assert trials.state.tolist() == ["completed", "completed", "failed"]
    assert trials["rank"].tolist()[:2] == [2, 1] and math.isnan(trials["rank"][2])
    assert trials.excluded[2] == "failed" and trials["trial.failed"].tolist() == [0, 0, 2]
    assert trials.loc[1, ["score", "n", "x", "latency", "early", "metric.score"]].tolist() == [4.5, 2, 4, 40.5, 5, -1]
    assert trials.loc[0, ["version", "formula", "failed", "widths"]].tolist() == list(constants.values())
    assert (trials.x.dtype, trials.estimate.dtype, trials["failed"].dtype) == ("int64", "float64", "bool")

    runs = study.runs().query("state == 'completed'")
    assert runs[["x", "seed", "score", "latency"]].values.tolist() == [
        [x, seed, x + seed, 10 * x + seed] for x in (1, 4) for seed in (0, 1)
    ]
    curve = study.curves().query("trial == 1 and seed == 1")
    assert curve.step.tolist() == [1, 2] and curve.reward.isna().tolist() == [True, False]
    assert curve[["early", "latency"]].fillna(0).values.tolist() == [[5, 0], [0, 41]]

    sheet = pandas.read_csv(io.StringIO(project.tune("export", "study.toml", "--format", "csv", "--trials").stdout))
    assert list(sheet.columns) == list(trials.columns) and sheet.formula[0] == "'=1+1"
    numbers = ["trial", "rank", "score", "std", "x", "latency"]
    pandas.testing.assert_frame_equal(sheet[numbers], trials[numbers])
    assert "--format csv" in project.tune("export", "study.toml", "--trials", status=2).stderr


def test_a_running_study_is_read_anew_each_time(project, load):
    project.write("study.toml", STUDY.replace("VALUES", "[9]"))
    with pytest.raises(RuntimeError, match="has not been started"):
        load(project.root / "study.toml")
    tune = project.start("study.toml")
    wait_until(lambda: any("train.py" in line for line in project.processes().values()))
    study = load(project.root / "study.tune")
    wait_until(lambda: study.trials().state.tolist() == ["running"])
    assert study.state == "running" and study.curves().empty and "reward" in study.curves()
    with pytest.raises(ValueError, match="(?i)no trial"):
        _ = study.best_params
    project.write("go", "")
    assert tune.wait(harness.PATIENCE) == 0
    assert (study.state, study.best_score, len(study.curves())) == ("done", 9.5, 4)
