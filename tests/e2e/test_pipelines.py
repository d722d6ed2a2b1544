"""With `shell = true`, a pipeline fails if any part of it does."""

import pytest


@pytest.mark.parametrize(
    "command",
    [
        "sh train.sh {x} 2>&1 | tee log",
        "sh train.sh {x} | grep step | tee log && echo done",
        "yes | sh train.sh {x} | tee log",
        "seq 1 100000 | head -n 1 && sh train.sh {x} | tee log",
        "seq 1 100000 | grep -q 1 && sh train.sh {x}",
    ],
)
def test_a_crash_behind_a_pipe_fails_and_a_healthy_pipeline_completes(project, command):
    project.write("train.sh", 'tune report "$1" 1; echo step; exit "$1"')
    project.write("study.toml", f"command = '{command}'\nshell = true\nmode = 'grid'\nspace.x = [0, 7]")
    project.tune("study.toml", status=1)
    ends = [(run["state"], run["detail"]) for run in project.runs()]
    assert ends == [("completed", None), ("failed", "exit code 7")]
