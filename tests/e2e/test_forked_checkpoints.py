"""A run that goes on from a copy of another's folder stops at `TUNE_STOP_STEP`, and trains with its own values."""

import json
import shutil
import subprocess
import sys

import pytest
from harness import PATIENCE, REPOSITORY

pytestmark = pytest.mark.frameworks

# Each step of any optimiser logs the values that it really uses.
PRELUDE = """
import json, sys, torch
from torch.optim.optimizer import register_optimizer_step_pre_hook
from tune_client import run_dir

sys.modules["tensorflow"] = None
lr, decay = map(float, sys.argv[1:3])

def log_values(optimizer, *_):
    with open(run_dir() / "used", "a") as used:
        print(json.dumps([optimizer.param_groups[0][name] for name in ("lr", "weight_decay")]), file=used)

register_optimizer_step_pre_hook(log_values)
"""
HUGGING_FACE = """
from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments
from transformers.trainer_utils import get_last_checkpoint
from tune_client.huggingface import TuneCallback

config = BertConfig(vocab_size=8, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8)
data = [{"input_ids": torch.tensor([1, 2, n % 8]), "labels": n % 2} for n in range(24)]
arguments = TrainingArguments(
    str(run_dir()), max_steps=16, learning_rate=lr, weight_decay=decay, eval_strategy="epoch", use_cpu=True
)
model = BertForSequenceClassification(config)
trainer = Trainer(model, arguments, train_dataset=data, eval_dataset=data, callbacks=[TuneCallback()])
trainer.train(resume_from_checkpoint=get_last_checkpoint(run_dir()))
"""
LIGHTNING = """
import lightning
from lightning.pytorch.callbacks import ModelCheckpoint
from tune_client.lightning import TuneCallback

class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)
    def training_step(self, batch):
        return self.layer(batch).square().mean()
    def validation_step(self, batch):
        self.log("val_loss", self.layer(batch).square().mean())
    def configure_optimizers(self):
        optimizer = torch.optim.AdamW(self.parameters(), lr=lr, weight_decay=decay)
        return [optimizer], [{"scheduler": SCHEDULER, "interval": "step"}]

data = torch.utils.data.DataLoader(torch.ones(3, 1))
checkpoint = ModelCheckpoint(run_dir(), save_last=True, enable_version_counter=False)
callbacks = [checkpoint, TuneCallback("val_loss")]
trainer = lightning.Trainer(max_steps=16, min_epochs=5, accelerator="cpu", logger=False, callbacks=callbacks)
trainer.fit(Model(), data, data, ckpt_path="last")
"""
SB3 = """
from stable_baselines3 import A2C
from tune_client.sb3 import TuneCallback, TuneEvalCallback
import gymnasium

env, saved = gymnasium.make("Pendulum-v1", max_episode_steps=5), run_dir() / "model.zip"
values = dict(learning_rate=lr, n_steps=5, device="cpu")
model = A2C.load(saved, env, **values) if saved.exists() else A2C("MlpPolicy", env, **values)
model.learn(80 - model.num_timesteps, callback=CALLBACK, reset_num_timesteps=False)
model.save(saved)
"""


def train(project, folder, lr, decay, stop, parent=None):
    """Returns the rate and the decay of each step that this attempt trained."""
    if parent:
        shutil.copytree(project.root / parent, project.root / folder)
    used = project.write(f"{folder}/used", "")
    variables = {
        "PYTHONPATH": str(REPOSITORY / "python-client"),
        "OMP_NUM_THREADS": "1",
        "TUNE_DIR": str(used.parent),
        "TUNE_STOP_STEP": str(stop),
    }
    command = [sys.executable, "train.py", str(lr), str(decay)]
    done = subprocess.run(
        command, cwd=project.root, env=project.environment(variables), capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in used.read_text().splitlines()]


@pytest.mark.parametrize(
    ("script", "schedule"),
    [
        (HUGGING_FACE, lambda step: 1 - step / 16),
        (
            LIGHTNING.replace("SCHEDULER", "torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: 1 - n / 16)"),
            lambda step: 1 - step / 16,
        ),
        (
            LIGHTNING.replace("SCHEDULER", "torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)"),
            lambda step: 0.5**step,
        ),
    ],
    ids=["huggingface", "lightning from the base rate", "lightning from the latest rate"],
)
def test_the_optimiser_has_a_forks_values_at_the_same_point_of_its_schedule(project, script, schedule):
    project.write("train.py", PRELUDE + script)

    def expected(lr, decay, steps):
        return [[pytest.approx(lr * schedule(step)), decay] for step in steps]

    # An epoch has three steps, so the stops fall both inside one and at its end.
    assert train(project, "first", 0.01, 0.1, stop=4) == expected(0.01, 0.1, range(4))
    assert train(project, "fork", 0.003, 0.0, stop=9, parent="first") == expected(0.003, 0.0, range(4, 9))
    assert train(project, "same", 0.003, 0.0, stop=11, parent="fork") == expected(0.003, 0.0, range(9, 11))


@pytest.mark.parametrize("callback", ["TuneCallback()", "TuneEvalCallback(gymnasium.make(env.spec), eval_freq=50)"])
def test_sb3_learns_from_the_last_rollout_and_goes_on_with_a_forks_rate(project, callback):
    project.write("train.py", PRELUDE + SB3.replace("CALLBACK", callback))
    assert train(project, "first", 0.01, 0, stop=20) == [[0.01, 0]] * 4
    assert train(project, "fork", 0.003, 0, stop=30, parent="first") == [[0.003, 0]] * 2
