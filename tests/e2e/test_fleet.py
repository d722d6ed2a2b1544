"""The local agent as the coordinator keeps it."""

import os
import shutil
import signal
import subprocess

from clusters import GatedStudy
from harness import PATIENCE, TUNE


def test_a_killed_agent_is_started_again_even_after_the_binary_was_replaced(project):
    study = GatedStudy(project, 1, "")
    binary = shutil.copy(TUNE, project.root / "tune")
    with subprocess.Popen([binary, "study.toml"], cwd=project.root, env=project.environment()) as tune:
        project.started.append(tune)
        tune.output = str
        try:
            study.wait_for_starts(1, tune)
            project.write("upgrade", "not a binary").replace(binary)
            (agent,) = [pid for pid, line in project.processes().items() if "__agent" in line]
            os.kill(agent, signal.SIGKILL)
            study.wait_for_starts(2, tune)
        finally:
            study.release()
        assert tune.wait(PATIENCE) == 0
    assert [(run["state"], run["attempts"]) for run in project.runs()] == [("completed", 2)]
    assert project.processes() == {}
