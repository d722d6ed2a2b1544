"""Small studies of a shell script, run one run at a time."""

import json
import signal

from harness import TUNE, wait_until

GRID = "mode = 'grid'\n"


def study(project, script, keys):
    """The script gets its parameters as variables, and `report` as a function."""
    prelude = f'for word; do export "${{word#--}}"; done\nreport() {{ {TUNE} report "$@"; }}\n'
    project.write("train.sh", f"{prelude}{script}\n")
    project.write("study.toml", f"command = 'sh train.sh'\nresources.parallel = 1\n{keys}")


def run(project, *settings, flags=(), status=0):
    return project.tune("study.toml", *flags, *(word for each in settings for word in ("--set", each)), status=status)


def warnings(project):
    """`status` and `best` must agree on them."""
    status, best = (json.loads(project.tune(verb, "study.toml", "--json").stdout) for verb in ("status", "best"))
    assert status["warnings"] == best["warnings"]
    return " ".join(status["warnings"])


def interrupt_once_ready(project):
    process = project.start("study.toml")
    wait_until((project.root / "ready").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130, process.output()


def best(project):
    return json.loads(project.tune("best", "study.toml", "--json").stdout)["trials"][0]


def best_config(project):
    return json.loads(project.tune("best", "study.toml", "--format", "json").stdout)
