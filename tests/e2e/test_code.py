"""What is recorded of the code that each attempt ran."""

import hashlib
import json
import subprocess

STUDY = """
command = "sh train.sh --config base.yaml --out last.yaml summary.json"
mode = "grid"
space.x = [1, 2, 3]
resources.parallel = 1
metric.pattern = 'reward (?<reward>.+)'
"""
SCRIPT = """
echo "trial: $TUNE_TRIAL" > last.yaml
echo "$TUNE_TRIAL" > summary.json
echo "reward $TUNE_TRIAL"
"""


def git(project, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *identity, *words], cwd=project.root, text=True).strip()


def healthy(project):
    for name, text in [("study.toml", STUDY), ("train.sh", SCRIPT), ("base.yaml", "lr: 1\n"), ("last.yaml", "")]:
        project.write(name, text)


def warnings(project):
    return json.loads(project.tune("status", "study.toml", "--json").stdout)["warnings"]


def test_files_that_runs_write_raise_no_alarm_and_the_code_is_exported(project):
    healthy(project)
    for words in [["init", "-q"], ["add", "."], ["commit", "-qm", "first"]]:
        git(project, *words)
    project.tune("study.toml")
    project.tune("study.toml", "--set", "space.x=[1, 2, 3, 4, 5]")
    assert warnings(project) == []
    exported = json.dumps(project.export())
    assert git(project, "rev-parse", "HEAD") in exported
    assert hashlib.sha256((project.root / "train.sh").read_bytes()).hexdigest() in exported
