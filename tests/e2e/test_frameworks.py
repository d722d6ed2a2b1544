"""The callbacks and the examples, with the real frameworks on CPUs."""

import sys
from pathlib import Path

import pytest
from scripts import copy_example, falling_study, finished_runs, log_of, overrides, states, steps

pytestmark = pytest.mark.frameworks

TORCHRUN = f"{sys.executable} -m torch.distributed.run --nproc-per-node=2 --master-port={{tune.port}}"
# Long enough that a run which stops by itself is never signalled on a loaded machine.
PATIENT = '[run]\ngrace = "150s"\n'


@pytest.fixture(autouse=True)
def one_thread(project):
    project.env["OMP_NUM_THREADS"] = "1"


def test_torch_scalars_are_reported(project):
    script = """
        import torch, warnings
        from tune_client import report
        warnings.simplefilter("error")
        report(torch.tensor(0.5, requires_grad=True) * 3, torch.tensor(1))
        report(torch.tensor([0.25], dtype=torch.bfloat16), 2)
        try:
            report(torch.zeros(4), 3)
        except TypeError as error:
            print(error)
    """
    falling_study(project, script, trials=1)
    assert finished_runs(project)[0]["reports"] == [[1, 1.5], [2, 0.25]]
    assert "must be one number, not Tensor of shape (4,)" in log_of(project, 0)


SB3 = """
    import gymnasium as gym
    from stable_baselines3 import A2C
    from stable_baselines3.common.callbacks import EvalCallback, StopTrainingOnRewardThreshold
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
    from tune_client import params
    from tune_client.sb3 import TuneCallback, TuneEvalCallback

    def task():
        'Every episode has 10 steps, each worth `level`.'
        level = params()["level"]
        return gym.wrappers.TransformReward(gym.make("Pendulum-v1", max_episode_steps=10), lambda _: level)

    model = A2C("MlpPolicy", {env}, device="cpu")
    model.learn(300, callback={callback})
    print("learn returned at", model.num_timesteps)
"""


@pytest.mark.parametrize(
    ("env", "callback"),
    [
        ("make_vec_env(task, 3)", "TuneCallback()"),
        ("VecNormalize(DummyVecEnv([task] * 3))", "[TuneCallback(episodes=2)]"),
        ("make_vec_env(task, 3)", "TuneEvalCallback(make_vec_env(task), eval_freq=10)"),
        ("make_vec_env(task, 3)", "EvalCallback(make_vec_env(task), eval_freq=10, callback_after_eval=TuneCallback())"),
    ],
    ids=["episodes", "unmonitored", "evaluation", "after_eval"],
)
def test_sb3_reports_true_rewards_at_steps_that_move_by_n_envs(project, env, callback):
    falling_study(project, SB3.format(env=env, callback=callback), rung=100, max_step=300, extra=PATIENT)
    winner, loser = finished_runs(project)
    assert states([winner, loser]) == ["completed", "pruned"]
    assert winner["reports"] == [[step, 20.0] for step in range(30, 301, 30)]
    assert loser["reports"] == [[step, 10.0] for step in range(30, 121, 30)]
    assert "learn returned at 120" in log_of(project, 1)


def test_sb3_reports_the_evaluation_that_reaches_the_threshold(project):
    callback = "TuneEvalCallback(task(), eval_freq=50, callback_on_new_best=StopTrainingOnRewardThreshold(10))"
    falling_study(project, SB3.format(env="task()", callback=callback), trials=1, rung=100, max_step=300)
    (run,) = finished_runs(project)
    assert (run["state"], run["reports"]) == ("completed", [[50, 10.0]])


LIGHTNING = """
    import torch
    import {package} as pl
    from tune_client import params
    from tune_client.lightning import TuneCallback

    class Model(pl.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(1, 1)
        def training_step(self, batch):
            self.log("train_score", float(params()["level"]), on_step=False, on_epoch=True)
            return self.layer(batch).square().mean()
        def validation_step(self, batch):
            self.log("score", 1000.0 if self.trainer.sanity_checking else float(params()["level"]))
        def on_train_epoch_end(self):
            self.log("epoch_score", 10.0 * params()["level"] + self.current_epoch)
        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    data = torch.utils.data.DataLoader(torch.ones(4, 1))
    trainer = pl.Trainer(max_epochs=6, accelerator="cpu", logger=False, enable_checkpointing=False, {options})
    trainer.fit(Model(), {data})
    print(f"rank {{trainer.global_rank}} returned at {{trainer.global_step}}")
"""


def test_lightning_skips_the_sanity_check_and_stops_all_ranks(project):
    options = 'devices=2, strategy="ddp", callbacks=[TuneCallback("score")]'
    script = LIGHTNING.format(package="lightning", options=options, data="data, data")
    falling_study(project, script, rung=4, max_step=12, extra=PATIENT)
    winner, loser = finished_runs(project)
    assert states([winner, loser]) == ["completed", "pruned"]
    assert winner["reports"] == [[step, 2.0] for step in range(2, 13, 2)]
    log = log_of(project, 1)
    assert "rank 0 returned at 4" in log
    assert "rank 1 returned at 4" in log


def test_lightning_under_its_other_name_reports_epochs_and_is_pruned_before_min_epochs(project):
    options = 'callbacks=[TuneCallback("train_score", unit="epoch")], min_epochs=5, min_steps=20'
    script = LIGHTNING.format(package="pytorch_lightning", options=options, data="data")
    falling_study(project, script, rung=2, max_step=6, extra=PATIENT)
    assert [steps(run) for run in finished_runs(project)] == [[1, 2, 3, 4, 5, 6], [1, 2]]
    assert "rank 0 returned at 8" in log_of(project, 1)


@pytest.mark.parametrize(("data", "more"), [("data", ""), ("data, data", "check_val_every_n_epoch=2")])
def test_lightning_reports_what_the_module_logs_at_the_end_of_an_epoch_for_that_epoch(project, data, more):
    options = f'callbacks=[TuneCallback("epoch_score", unit="epoch")], {more}'
    script = LIGHTNING.format(package="lightning", options=options, data=data)
    falling_study(project, script, rung=2, max_step=6, extra=PATIENT)
    winner, loser = finished_runs(project)
    assert winner["reports"] == [[epoch + 1, 20 + epoch] for epoch in range(6)]
    assert loser["reports"] == [[1, 10], [2, 11]]
    assert "rank 0 returned at 8" in log_of(project, 1)


TRAINER = """
    import torch
    from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments
    from tune_client import params, run_dir
    from tune_client.huggingface import TuneCallback

    config = BertConfig(vocab_size=8, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8)
    data = [{{"input_ids": torch.tensor([1, 2, n]), "labels": n % 2}} for n in range(8)]
    trainer = Trainer(
        BertForSequenceClassification(config),
        TrainingArguments(
            str(run_dir()), max_steps=12, eval_strategy="steps", eval_steps=2, save_strategy="no", use_cpu=True
        ),
        train_dataset=data,
        eval_dataset=data,
        compute_metrics=lambda _: {{"score": params()["level"]}},
        callbacks=[TuneCallback("{metric}")],
    )
    trainer.train()
    args = trainer.args
    print(f"rank {{args.process_index}} of {{args.world_size}} returned at {{trainer.state.global_step}}")
"""


@pytest.mark.parametrize(("launcher", "ranks"), [(None, 1), (TORCHRUN, 2)], ids=["alone", "torchrun"])
def test_the_hugging_face_trainer_stops_on_every_rank(project, launcher, ranks):
    falling_study(project, TRAINER.format(metric="eval_score"), rung=4, max_step=12, launcher=launcher, extra=PATIENT)
    winner, loser = finished_runs(project)
    assert states([winner, loser]) == ["completed", "pruned"]
    assert winner["reports"] == [[step, 2.0] for step in range(2, 13, 2)]
    for rank in range(ranks):
        assert f"rank {rank} of {ranks} returned at 4" in log_of(project, 1)


@pytest.mark.parametrize(
    ("script", "logged"),
    [
        (TRAINER.format(metric="eval_scor"), "eval_score"),
        (LIGHTNING.format(package="lightning", options='callbacks=[TuneCallback("eval_scor")]', data="data"), "train_"),
    ],
    ids=["huggingface", "lightning"],
)
def test_a_misspelt_metric_fails_the_run_and_lists_what_was_logged(project, script, logged):
    falling_study(project, script, trials=1)
    project.tune("study.toml", status=1)
    assert logged in log_of(project, 0).rpartition("tune: `eval_scor` was not logged; these were:")[2]


def test_under_torchrun_only_rank_0_counts_and_a_prune_ends_ranks_that_never_hear_it(project):
    script = """
        import time, torch
        from torch import distributed
        from tune_client import params, report
        distributed.init_process_group("gloo")
        level, rank = params()["level"], distributed.get_rank()
        for step in range(1, 31):
            report(1000 if rank else level, step)
            try:
                distributed.all_reduce(torch.zeros(1))
            except RuntimeError:
                # Gloo notices that rank 0 is gone. NCCL would wait for it.
                time.sleep(3600)
        distributed.destroy_process_group()
    """
    falling_study(project, script, launcher=TORCHRUN, extra='[run]\ngrace = "2s"\n')
    winner, loser = finished_runs(project)
    assert states([winner, loser]) == ["completed", "pruned"]
    assert winner["reports"] == [[step, 2.0] for step in range(1, 31)]


def test_two_torchrun_runs_share_a_host(project):
    script = """
        import os, pathlib, time
        from torch import distributed
        from tune_client import report
        distributed.init_process_group("gloo")
        pathlib.Path(f"up-{os.environ['TUNE_TRIAL']}").touch()
        while len(list(pathlib.Path().glob("up-*"))) < 2:
            time.sleep(0.05)
        distributed.barrier()
        report(int(os.environ["MASTER_PORT"]), 30)
        distributed.destroy_process_group()
    """
    falling_study(project, script, launcher=TORCHRUN)
    runs = finished_runs(project, *overrides(resources__parallel=2))
    assert states(runs) == ["completed", "completed"]
    assert runs[0]["score"] != runs[1]["score"]


def good_then_bad(project, good, bad):
    """Makes the example try two trials, one after the other, in a single bracket."""
    with (project.root / "study.toml").open("a") as study:
        study.write(f"\n[[start]]\n{good}\n[[start]]\n{bad}\n")
    return overrides(trials=2, study_seed=1, resources__parallel=1, pruner__kind="asha")


def test_the_torchrun_example_ends_both_ranks_together(project):
    copy_example(project, "torchrun")
    two_trials = good_then_bad(project, "lr = 0.03\nwidth = 32", "lr = 0.0001\nwidth = 8")
    winner, loser = finished_runs(project, *two_trials, *overrides(run__grace=150))
    assert states([winner, loser]) == ["completed", "pruned"]
    assert winner["score"] < 0.02
    assert log_of(project, 1).count("ended at step 100") == 2


SHRUNK = overrides(pruner__min_step=200, pruner__max_step=800)


def test_the_sb3_example_runs_shrunk(project):
    copy_example(project, "sb3")
    # Its episodes are shorter than a hovering lander's.
    quick = overrides(trials=3, study_seed=1, resources__parallel=2, space__env="Pendulum-v1", space__gradient_steps=5)
    runs = finished_runs(project, *SHRUNK, *quick)
    assert "completed" in states(runs)
    for run in runs:
        if run["state"] == "completed":
            assert steps(run) == [200, 400, 600, 800]
        else:
            assert run["state"] == "pruned"
        assert (project.root / run["dir"] / "model.zip").exists() == (run["state"] == "completed")


def test_the_sb3_example_ends_early_at_its_threshold(project):
    copy_example(project, "sb3")
    reachable = overrides(target=-1e5, space__reward_threshold=-1e5, seeds__count=1)
    (run,) = finished_runs(project, *reachable, *SHRUNK, *overrides(resources__parallel=1))
    assert (run["state"], steps(run)) == ("completed", [200])


def test_the_unmodified_cleanrl_example_is_read_from_its_event_files_and_pruned(project):
    copy_example(project, "cleanrl")
    assert "tune" not in (project.root / "a2c.py").read_text()
    others = "num-steps = 32\nent-coef = 0.01\nanneal-lr = false"
    two_trials = good_then_bad(project, f"learning-rate = 0.002\n{others}", f"learning-rate = 0.00001\n{others}")
    winner, loser = finished_runs(project, *two_trials, *overrides(pruner__min_step=5000, pruner__max_step=20000))
    assert states([winner, loser]) == ["completed", "pruned"]
    assert "--no-anneal-lr" in winner["command"]
    assert list(Path(project.root, winner["dir"]).glob("runs/*/events.out.tfevents.*"))
    printed = [line.split("=")[-1] for line in log_of(project, 0).splitlines() if "episodic_return" in line]
    assert [report[1] for report in winner["reports"]] == list(map(float, printed))
