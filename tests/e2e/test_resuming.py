"""`resume_args`, `{tune.attempt}`, `stop_signal`, and the recipes of docs/resuming.md against the real libraries."""

import re
import sys
from pathlib import Path

import pytest
from harness import PATIENCE, REPOSITORY, wait_until

PAGE = (REPOSITORY / "docs/resuming.md").read_text()
RECIPES = {
    title: blocks
    for title, *blocks in re.findall(r"^## (.+)\n\n```toml\n([^`]+)```\n\n```python\n([^`]+)```", PAGE, re.MULTILINE)
}
# What each recipe takes as given: a model whose every training step calls `trained`, and four batches of data.
MODELS = {
    "PyTorch Lightning": """
import lightning

class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)

    def training_step(self, batch):
        trained()
        return self.layer(batch).square().mean()

    def validation_step(self, batch):
        self.log("val_loss", self.layer(batch).square().mean())

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01)

model, train_loader = Model(), torch.utils.data.DataLoader(torch.ones(4, 1), num_workers=2)
val_loader = train_loader
""",
    "Hugging Face Trainer": """
from transformers import BertConfig, BertForSequenceClassification

config = BertConfig(vocab_size=8, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8)
model = BertForSequenceClassification(config)
model.register_forward_hook(lambda module, *_: trained() if module.training else None)
train_set = val_set = [{"input_ids": torch.tensor([1, 2, n % 8]), "labels": n % 2} for n in range(32)]
""",
}
# The first attempt crawls from its sixth step on, so that it is still training when it is stopped.
COUNTING = """
import os, sys, time, torch

sys.modules["tensorflow"] = None

def trained():
    with open("steps", "a") as steps:
        steps.write(os.environ["TUNE_ATTEMPT"])
    if os.environ["TUNE_ATTEMPT"] == "1" and os.path.getsize("steps") > 5:
        time.sleep(2)
"""
SHOWS_ITS_WORDS = """
    trap 'echo saved >>seen; exit 0' USR2
    printf '<%s>' "$@" >>seen; echo >>seen
    [ "$TUNE_ATTEMPT" != 1 ] || while :; do sleep 0.1; done
    tune report 1 1
"""


@pytest.mark.parametrize(
    ("command", "style", "first", "second"),
    [
        ("command = 'sh train.sh'", "", "<--n=1>", "<--n=2><from=DIR/a b>"),
        ("command = 'sh train.sh {tune.args} end'\nshell = true", "", "<--n=1><end>", "<--n=2><from=DIR/a b><end>"),
        ("command = 'sh train.sh'", "args.style = 'hydra'", "<n=1><OUT>", "<n=2><OUT><from='DIR/a b'>"),
    ],
)
def test_an_attempt_that_resumes_gets_more_words_and_the_one_before_its_signal(project, command, style, first, second):
    project.write("train.sh", SHOWS_ITS_WORDS)
    run = "[run]\nresume_args = ['from={tune.dir}/a b']\nstop_signal = 'usr2'\nstall_timeout = 2\nretries = 1"
    project.write("study.toml", f"{command}\ntrials = 1\n{style}\nspace.n = '{{tune.attempt}}'\n{run}")
    project.tune("study.toml")
    (run,) = project.runs()
    seen = re.sub(r"hydra\.run\.dir=[^>]+", "OUT", (project.root / "seen").read_text()).replace(run["dir"], "DIR")
    assert seen.splitlines() == [first, "saved", second]
    assert (run["state"], "from=" in " ".join(run["command"])) == ("completed", True)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("run = { resume_args = '--resume', checkpoints = false }", "never used"),
        ("run.resume_args = '--from={tune.dri}'", "did you mean {tune.dir}"),
        ("run.stop_signal = 'KILL'", "SIGUSR1"),
    ],
)
def test_keys_that_cannot_work_are_refused(project, keys, said):
    project.write("study.toml", f"command = 'true'\nmode = 'grid'\n{keys}")
    assert said in project.tune("study.toml", status=2).stderr


def test_every_recipe_has_a_model():
    assert list(RECIPES) == list(MODELS)


@pytest.mark.frameworks
@pytest.mark.parametrize("title", MODELS)
def test_the_recipe_saves_when_it_is_stopped_and_goes_on_from_that_step(project, title):
    table, script = RECIPES[title]
    # PyTorch raises at once if the stop signal also reaches a data loader's workers.
    script = script.replace("TrainingArguments(args.out,", "TrainingArguments(args.out, dataloader_num_workers=2,")
    assert "num_workers=2" in MODELS[title] + script
    project.env.update(OMP_NUM_THREADS="1", PATH=f"{Path(sys.executable).parent}:{project.environment()['PATH']}")
    project.write("train.py", COUNTING + MODELS[title] + script)
    project.write("study.toml", "trials = 1\nspace.x = { uniform = [0, 1] }\n" + table)
    steps = project.write("steps", "")
    tune = project.start("study.toml")
    wait_until(lambda: len(steps.read_text()) >= 6 or tune.poll() is not None)
    project.tune("stop", "study.toml")
    assert tune.wait(PATIENCE) == 130, tune.output()
    project.tune("study.toml")
    (run,) = project.runs()
    assert [report[0] for report in run["reports"] if report[0] % 4 == 0] == list(range(4, 41, 4))
    # The step that the signal broke into may be trained twice.
    assert steps.read_text().count("1") >= 6 and len(steps.read_text()) in (40, 41)
    assert (run["state"], run["attempts"]) == ("completed", 2)
