"""`tune init -- COMMAND` on real parsers: the study that it writes runs as it is."""

import json
import shutil
import sys
import tomllib

import pytest
from harness import REPOSITORY

PARSERS = REPOSITORY / "tests/fixtures/parsers"


def init(project, script, *arguments, file="study.toml"):
    shutil.copytree(PARSERS, project.root, dirs_exist_ok=True)
    told = project.tune("init", file, "--", sys.executable, script, *arguments).stderr
    assert f"Start it with: tune {file}" in told
    text = (project.root / file).read_text()
    assert "maximize" not in text
    return tomllib.loads(text), text


def baseline_run(project, study="study.toml"):
    """Runs the defaults alone."""
    project.tune(study, "--set", "trials=1", "--set", "confirm.seeds=1", "--set", "seeds.count=1")
    assert json.loads(project.tune("status", study, "--json").stdout)["warnings"] == []
    return project.runs(study)[0]


def test_argparse_gives_its_defaults_although_its_help_hides_them(project):
    study, text = init(project, "with_argparse.py", "data", "--learning-rate", "0.01", "--random-seed=3", "--amp")
    assert study["command"].endswith(" with_argparse.py data --amp --epochs={tune.max_step}")
    assert study["start"] == [{"lr": 0.01, "weight_decay": 0, "dropout": 0.1, "batch-size": 64}]
    assert study["space"]["lr"] == {"log_uniform": [0.001, 0.1]}
    assert (study["direction"], study["pruner"], study["seeds"]) == (
        "minimize",
        {"max_step": 9},
        {"name": "random-seed"},
    )
    assert '# optimizer = { choice = ["adam", "sgd"] }' in text and "hf_abc" not in text
    assert baseline_run(project)["score"] == pytest.approx(1 / 9 + 0.5, abs=0.1)


def test_click_logs_into_each_runs_own_folder(project):
    study, _ = init(project, "with_click.py")
    assert study["start"] == [{"lr": 3e-4, "momentum": 0.9}]
    assert study["metric"] == {"file": "**/metrics.csv", "reward": "val_accuracy", "step": "step"}
    assert study["pruner"] == {"max_step": 30}
    assert baseline_run(project)["score"] == pytest.approx(0.9477, abs=1e-3)
    assert not (project.root / "logs").exists()


def test_tyro_with_only_tensorboard_files_and_a_study_file_in_another_folder(project):
    (project.root / "studies").mkdir()
    study, text = init(project, "with_tyro.py", "--total-timesteps", "2000", file="studies/a.toml")
    assert study["start"] == [{"optim.learning-rate": 2.5e-4, "gamma": 0.99, "num-steps": 128, "update-epochs": 4}]
    assert study["metric"] == {"tensorboard": "charts/episodic_return"}
    assert study["pruner"] == {"max_step": 2000} and "direction" not in study
    assert '# anneal-lr = { choice = [true, false], bools = "no-flag" }' in text
    assert baseline_run(project, "studies/a.toml")["score"] == pytest.approx(19.398, abs=1e-3)


def test_hydra_gives_the_config_that_the_command_composes(project):
    study, text = init(project, "hydra_app/app.py", "model=large", "optim.lr=0.1", "--config-name", "config")
    assert study["start"] == [{"optim.lr": 0.1, "optim.weight_decay": 0.01, "model.dropout": 0.2}]
    assert '# db = { choice = ["mysql", "postgres"] }' in text
    assert baseline_run(project)["score"] == pytest.approx(1.25)


@pytest.mark.frameworks
def test_hugging_faces_parser(project):
    study, _ = init(project, "with_hf.py", "--output_dir", "out")
    assert study["command"].endswith(" with_hf.py --output_dir={tune.dir} --num_train_epochs={tune.max_step}")
    assert study["start"][0].items() >= {"learning_rate": 5e-5, "per_device_train_batch_size": 8}.items()
    assert (study["direction"], study["pruner"]) == ("minimize", {"max_step": 3})
    assert baseline_run(project)["score"] == pytest.approx(1 / 3 + 0.301, abs=1e-3)


def test_a_script_that_reports_needs_no_metric_and_no_installed_client(project):
    project.write(
        "train.py",
        """
        import argparse, time
        from tune_client import report
        parser = argparse.ArgumentParser()
        parser.add_argument("--temperature", type=float, default=0.5)
        parser.add_argument("--steps", type=int, default=1000)
        for step in range(parser.parse_args().steps):
            report(step, step)
            time.sleep(1 if step > 5 else 0)
        """,
    )
    project.tune("init", "--", sys.executable, "train.py")
    study = tomllib.loads((project.root / "study.toml").read_text())
    assert "metric" not in study and study["seeds"] == {"name": ""} and study["start"] == [{"temperature": 0.5}]
    assert project.processes() == {}
    assert sorted(path.name for path in project.root.iterdir()) == ["study.toml", "train.py"]


@pytest.mark.parametrize(("script", "cause"), [("echo no torch; exit 3", "exit code 3: no torch"), ("", "no flags")])
def test_without_a_help_it_says_so_and_writes_the_plain_template(project, script, cause):
    project.write("train.sh", script)
    told = project.tune("init", "--", "sh", "train.sh").stderr
    assert cause in told and "plain template" in told
    assert project.tune("study.toml", "--dry-run").stdout.startswith("sh train.sh --lr=")


def test_a_run_that_fails_is_shown(project):
    shutil.copy(PARSERS / "with_argparse.py", project.root)
    told = project.tune("init", "--", sys.executable, "with_argparse.py").stderr
    assert "arguments are required: data" in told and "Correct `command`" in told
