"""The recipes of docs/trackers.md, against the real libraries and with no network."""

import re
import subprocess
import sys
import textwrap

import pytest
from harness import PATIENCE, REPOSITORY, TUNE, unshare

PAGE = (REPOSITORY / "docs/trackers.md").read_text()
NAMES = ["0-lr=0.1-seed=0", "1-lr=0.2-seed=0"]
# The first attempt logs step 1 and fails. The second finds its checkpoint, and logs step 2.
RESUMES = """
import os, pathlib, sys
checkpoint = pathlib.Path(os.environ["TUNE_DIR"], "checkpoint")
step = 2 if checkpoint.exists() else 1
checkpoint.touch()
"""


def recipe(heading, language):
    section = PAGE.split(f"\n## {heading}\n")[1]
    return re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)[1]


def offline(project, *command):
    # W&B talks to a helper process of its own over the loopback.
    words = [*unshare("--net"), "sh", "-c", 'ip link set lo up; exec "$@"', "sh", *command]
    done = subprocess.run(
        words, cwd=project.root, env=project.environment(), capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_recipe(project, heading, script):
    project.write("train.py", RESUMES + textwrap.dedent(script) + "\nsys.exit(2 - step)")
    project.write("lunar.toml", "command = 'python train.py'\nmode = 'grid'\n" + recipe(heading, "toml"))
    project.env["PATH"] = f"{sys.prefix}/bin:{project.environment()['PATH']}"
    settings = ["space.lr=[0.1, 0.2]", "space.fixed=[1]", "run.checkpoints=true", "run.retries=1"]
    offline(project, TUNE, "lunar.toml", *[f"--set={setting}" for setting in settings])


@pytest.mark.frameworks
def test_wandb(project):
    script = """
        import wandb
        run = wandb.init()
        run.log({"reward": step}, step=step)
        print("tracked", run.group, run.name, run.id)
        run.finish()
    """
    run_recipe(project, "Weights & Biases", script)
    ids = set()
    for folder, name in zip(sorted(project.root.glob("lunar.tune/runs/*")), NAMES, strict=True):
        first, second = re.findall(r"tracked (\S+) (\S+) (\S+)", (folder / "output.log").read_text())
        assert first == second and first[:2] == ("lunar", name)
        assert {path.name for path in folder.glob("wandb/offline-run-*/*.wandb")} == {f"run-{first[2]}.wandb"}
        ids.add(first[2])
    assert len(ids) == 2


@pytest.mark.frameworks
def test_mlflow(project):
    run_recipe(project, "MLflow", recipe("MLflow", "python") + "mlflow.log_metric('reward', step, step=step)")
    listing = """
        import mlflow
        client = mlflow.MlflowClient("mlruns")
        [experiment] = [each for each in client.search_experiments() if each.name == "lunar"]
        for run in client.search_runs([experiment.experiment_id]):
            print(run.info.run_name, [point.step for point in client.get_metric_history(run.info.run_id, "reward")])
    """
    project.env["MLFLOW_ALLOW_FILE_STORE"] = "true"
    listed = offline(project, sys.executable, "-c", textwrap.dedent(listing))
    assert sorted(listed.splitlines()) == [f"{name} [1, 2]" for name in NAMES]


@pytest.mark.frameworks
def test_tensorboard(project):
    from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

    script = """
        from tensorboardX import SummaryWriter
        with SummaryWriter(sys.argv[1].removeprefix("--logdir="), filename_suffix=str(step)) as writer:
            writer.add_scalar("reward", step, step)
    """
    run_recipe(project, "TensorBoard", script)
    board = EventMultiplexer().AddRunsFromDirectory(str(project.root / "lunar.tune/runs")).Reload()
    curves = {run.split("/")[1]: [point.step for point in board.Scalars(run, "reward")] for run in board.Runs()}
    assert curves == {name: [1, 2] for name in NAMES}
    assert [run["score"] for run in project.runs("lunar.toml")] == [2, 2]


def test_the_names_of_a_study_and_its_runs(project):
    study = """
        command = "echo {tune.study} {tune.name}"
        trials = 1
        args.style = "none"
        tasks.values = ["ALE/Pong v5"]
        start = [{ "optim.lr" = 0.000314159, net = "../a b", x = true }]
        [space]
        "optim.lr" = { log_uniform = [1e-5, 1] }
        net = ["../a b", "c"]
        x = [true, false]
        name = "{tune.name}"
    """
    project.write("study.toml", study)
    name = "0-lr=0.000314-net=.._a_b-x=true-ALE_Pong_v5-seed=0"
    assert project.tune("run", "--dry-run").stdout.split()[:3] == ["echo", "project", name]
    assert project.tune("grid", "--dry-run", "--dir=out/a.tune", "--", "echo", "{tune.study}").stdout == "echo a\n"
