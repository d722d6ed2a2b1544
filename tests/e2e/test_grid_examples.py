"""The four grid examples, run as they ship, on fake GPUs."""

import json
import tomllib
from collections import Counter
from pathlib import Path

import jsonschema
import pytest
from fake_gpus import install_gpus
from harness import REPOSITORY
from scripts import copy_example, finished_runs, overrides, states


def with_gpus(project, example, cards):
    copy_example(project, example)
    install_gpus(project, cards)


def cards_of(runs):
    return {card for run in runs for card in run["gpus"]}


def test_config_files_times_values_times_seeds(project):
    with_gpus(project, "config-files", "util=0;util=0")
    planned = project.tune("study.toml", "--dry-run").stdout.splitlines()
    assert len(set(planned)) == 32
    first = "--config_path=configs/drifting.yaml --epsilon=0.01 --step_size=0.01 --train_seed=0"
    assert f"python3 train.py --device cuda:0 {first}" in planned

    runs = finished_runs(project)
    assert sorted(" ".join(run["command"]) for run in runs) == sorted(planned)
    assert states(runs) == ["completed"] * 32
    assert Counter(run["seed"] for run in runs) == {0: 8, 1: 8, 2: 8, 3: 8}
    assert cards_of(runs) == {"0", "1"}
    assert len({run["score"] for run in runs}) > 16


def test_tasks_times_experiment_sets_times_seeds(project):
    with_gpus(project, "experiment-sets", "util=95,used=30000;util=0")
    # The real script, behind one that counts its calls.
    project.write("counted.sh", 'echo "$1" >> fetched; exec python3 fetch.py "$1"')
    runs = finished_runs(project, *overrides(run__prepare="sh counted.sh {dataset}", run__stagger=0.01, study_seed=1))
    assert states(runs) == ["completed"] * 12
    assert len({run["seed"] for run in runs}) == 12
    assert cards_of(runs) == {"1"}
    assert sorted((project.root / "fetched").read_text().split()) == ["clean", "noisy"]

    trials = {(trial["params"]["task"], trial["params"]["experiment"]): trial for trial in project.export()["trials"]}
    assert list(trials) != [(task, name) for task in ("clean", "noisy") for name in ("baseline", "low_lr", "decayed")]
    assert trials["clean", "baseline"]["score"] < trials["clean", "low_lr"]["score"]
    run = trials["noisy", "low_lr"]["runs"][0]
    passed = json.loads((Path(run["dir"]) / "params.json").read_text())
    assert passed == {"dataset": "noisy", "lr": 0.001, "epochs": 20, "log_group": "low_lr", "seed": run["seed"]}


def test_an_awkward_command_line(project):
    with_gpus(project, "awkward-command", "util=0,procs=4242:100;util=0;util=0")
    runs = finished_runs(project)
    assert states(runs) == ["completed"] * 8
    assert cards_of(runs) == {"1", "2"}
    last = runs[-1]
    expected = f"python3 train.py valley.json -gpu {last['gpus'][0]} -lr 0.005 -momentum 0.9 -nesterov -clip"
    assert last["command"] == expected.split()


def test_a_hydra_application(project):
    with_gpus(project, "hydra", "util=0;util=0;util=0")
    runs = finished_runs(project)
    assert cards_of(runs) == {"0", "1"}
    results = [json.loads((Path(run["dir"]) / "result.json").read_text()) for run in runs]
    assert sorted(result["job"] for result in results) == [0, 1, 2, 3]
    cells = [(result["optim"]["lr"], result["model"]["layers"]) for result in results]
    assert cells == [(1e-5, [64, 64]), (1e-5, [256]), (3e-4, [64, 64]), (3e-4, [256])]
    assert {result["data"]["split"] for result in results} == {"train=0.8,valid=0.2"}
    assert not (project.root / "outputs").exists()


@pytest.mark.parametrize("name", ["awkward-command", "experiment-sets"])
def test_an_example_runs_unchanged_without_a_gpu(project, name):
    copy_example(project, name)
    assert set(states(finished_runs(project))) == {"completed"}


def test_the_schema_accepts_every_example_and_no_typo(project):
    schema = json.loads(project.tune("schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    project.tune("init")
    studies = [*(REPOSITORY / "examples").glob("*/*.toml"), project.root / "study.toml"]
    assert len(studies) > 4
    for study in studies:
        validator.validate(tomllib.loads(study.read_text()))
    for typo in ["trails = 1", "space.x = { unifrom = [0, 1] }", "space.x = { step = 1 }", "run.retries = -1"]:
        assert not validator.is_valid(tomllib.loads(f"command = 'x'\n{typo}"))
