"""Runs a script that calls `optimize` or `load`, as a user's own Python would."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

from harness import PATIENCE, REPOSITORY, TUNE

IMPORTS = "import os, sys\nfrom pathlib import Path\nfrom tune_client import load, optimize, report\n"


def environment(project):
    search_path = os.pathsep.join(filter(None, [str(REPOSITORY / "python-client"), project.env.get("PYTHONPATH")]))
    return project.environment({"PYTHONPATH": search_path, "TUNE_BINARY": str(Path(TUNE).resolve())})


def start_script(project, text, python=sys.executable):
    project.write("main.py", IMPORTS + textwrap.dedent(text))
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen(
        [python, "main.py"], cwd=project.root, env=environment(project), process_group=0, **pipes
    )
    project.started.append(process)
    return process


def run_script(project, text, status=0, python=sys.executable):
    process = start_script(project, text, python)
    output, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == status, output + errors
    return subprocess.CompletedProcess(process.args, status, output, errors)
