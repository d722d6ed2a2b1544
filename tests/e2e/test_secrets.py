"""A secret reaches the runs, and nothing that is shown or shared."""

import json
import subprocess

from harness import wait_until

SECRETS = ["in-env-41aa7", "in-flag-52bb8", "in-space-63cc9", "hf_inherited74dd0"]
SCRIPT = """
    echo "$WANDB_API_KEY $* $HF_TOKEN" >"$TUNE_DIR/given"
    echo "device cuda:0 at 0.100000"
    echo "ValueError: refused $WANDB_API_KEY and $HF_TOKEN for" $(echo "$@" | tr = ' ')
    [ "$TUNE_TRIAL" = 0 ] && tune report 1 1
"""
STUDY = """
    command = "sh train.sh --hub-token=in-flag-52bb8"
    mode = "grid"
    env = { WANDB_API_KEY = "in-env-41aa7", DEVICE = "cuda:0", LOG_EVERY = "100000" }
    space = { max_tokens = [128, 256, 512], db_password = "in-space-63cc9" }
"""


def test_secrets_are_in_nothing_that_is_shown_or_shared(project):
    project.write("train.sh", SCRIPT)
    project.write("study.toml", STUDY)
    project.tune("study.toml", "--detach", env={"HF_TOKEN": SECRETS[3]}, status=None)
    wait_until(lambda: not project.processes())
    given = (project.root / "study.tune/runs/trial-0-seed-0/given").read_text()
    assert all(secret in given for secret in SECRETS)

    project.tune("dashboard", "study.toml", "--output", "page.html")
    shown = {name: (project.root / name).read_text() for name in ["page.html", "study.tune/progress.log"]}
    commands = ["best", "best --json", "show 0", "show 1", "status", "status --json", "run --dry-run"]
    commands += ["table --rows max_tokens"]
    commands += [f"export --format {name}" for name in ["json", "csv", "optuna"]]
    for command in commands:
        verb, *rest = command.split()
        done = project.tune(verb, "study.toml", *rest)
        shown[command] = done.stdout + done.stderr
    project.write("study.toml", STUDY.replace("in-flag-52bb8", "in-flag-52bb8x").replace("63cc9", "63cc9x"))
    shown["an edit"] = project.tune("study.toml", "--dry-run", status=None).stderr
    assert [(name, secret) for name, text in shown.items() for secret in SECRETS if secret in text] == []
    assert "DEVICE=cuda:0" in shown["show 0"] and "--max_tokens=128" in shown["show 0"]
    assert json.loads(shown["export --format json"])["trials"][0]["params"]["max_tokens"] == 128


def test_a_pasted_command_takes_its_secrets_from_the_shell(project):
    project.write("train.sh", 'echo "$WANDB_API_KEY $*" >given')
    project.write("study.toml", STUDY)
    line = project.tune("study.toml", "--dry-run").stdout.splitlines()[0]
    variables = {"WANDB_API_KEY": "a b", "HUB_TOKEN": "c", "DB_PASSWORD": "d"}
    subprocess.run(line, shell=True, check=True, cwd=project.root, env=project.environment(variables))
    assert (project.root / "given").read_text() == "a b --hub-token=c --max_tokens=128 --db_password=d\n"
