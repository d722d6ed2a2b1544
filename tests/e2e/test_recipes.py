"""Each recipe of docs/recipes.md, as the page has it, against the real library that it is for."""

import json
import re
import sys

import pytest
from harness import REPOSITORY

PAGE = (REPOSITORY / "docs/recipes.md").read_text()
RECIPES = dict(re.findall(r"^## (.+)\n\n```toml\n([^`]+)```", PAGE, re.MULTILINE))
PRINTED, STORED = 5e-3, 1e-6
# The script, the relative error of what it writes, and how the recipe's steps follow from the script's own.
PRODUCERS = {
    "Keras's progress bar": ("keras_fit", 5e-2, lambda epoch: epoch),
    "Keras's TensorBoard callback": ("keras_fit", STORED, lambda epoch: epoch - 1),
    "tqdm": ("tqdm_loop", PRINTED, lambda epoch: epoch),
    "Lightning's progress bar": ("lightning_fit", 1e-2, lambda epoch: epoch),
    "Lightning's CSVLogger": ("lightning_fit", STORED, lambda epoch: epoch),
    "Lightning's TensorBoardLogger": ("lightning_fit", STORED, lambda epoch: 4 * epoch + 3),
    "Hugging Face's Trainer": ("trainer_train", PRINTED, lambda epoch: float(f"{epoch:.4g}")),
    "Hugging Face's trainer_state.json": ("trainer_train", STORED, lambda epoch: round(3 * epoch)),
    "Stable-Baselines3's table": ("sb3_learn", PRINTED, lambda step: step),
    "Stable-Baselines3's progress.csv": ("sb3_learn", STORED, lambda step: step),
    "A vector environment": ("vector_env", STORED, lambda step: step),
}


def run_producer(project, script, metric, status=0):
    project.env["OMP_NUM_THREADS"] = "1"
    project.write(
        "study.toml",
        f'command = "{sys.executable} {REPOSITORY}/tests/fixtures/producers/{script}.py"\ntrials = 1\n'
        f'space.x = {{ uniform = [0, 1] }}\nrun.workdir = "{{tune.dir}}"\n{metric}',
    )
    project.tune("study.toml", status=status)
    return project.runs()[0]


def test_every_recipe_has_a_producer():
    assert list(RECIPES) == list(PRODUCERS)


@pytest.mark.frameworks
@pytest.mark.parametrize("title", PRODUCERS)
def test_the_recipe_reads_what_the_library_computed_and_warns_of_nothing(project, title):
    script, error, step_of = PRODUCERS[title]
    run = run_producer(project, script, RECIPES[title])
    truth = json.loads((project.root / run["dir"] / "truth.json").read_text())
    assert len(truth) >= 2
    expected = [[step_of(step), pytest.approx(reward, rel=error)] for step, reward in truth]
    assert run["reports"] == expected
    assert json.loads(project.tune("status", "study.toml", "--json").stdout)["warnings"] == []


@pytest.mark.frameworks
def test_a_keras_tag_without_its_folder_fails_and_names_both(project):
    run = run_producer(project, "keras_fit", 'direction = "minimize"\nmetric.tensorboard = "epoch_loss"', status=1)
    assert "`logs/train` and `logs/validation`" in run["detail"]


@pytest.mark.frameworks
def test_the_placeholder_of_lightning_is_no_report(project):
    run = run_producer(project, "lightning_fit", '[metric]\ntensorboard = "hp_metric"', status=1)
    assert run["reason"] == "no_report" and "placeholder" in run["detail"]
