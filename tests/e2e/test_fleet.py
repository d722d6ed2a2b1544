"""The local agent as the coordinator keeps it, and `tune gpus`."""

import json
import os
import shutil
import signal
import subprocess

from clusters import GatedStudy
from fake_gpus import install_gpus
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


def test_gpus_gives_a_reason_for_each_card(project):
    install_gpus(project, "util=0;util=95")
    (host,) = json.loads(project.tune("gpus", "--json").stdout)["hosts"]
    assert (host["host"], host["slots"], host["error"]) == ("local", 1, None)
    assert [(gpu["id"], gpu["usable"]) for gpu in host["gpus"]] == [("0", True), ("1", False)]
    shown = project.tune("gpus").stdout
    assert all(gpu["reason"] in shown for gpu in host["gpus"]) and "95%" in shown
    GatedStudy(project, 1, "[resources]\ngpus = 'all'\nruns_per_gpu = 3")
    assert "6 slots on 2 GPUs" in project.tune("gpus", "study.toml").stdout
    assert not (project.root / "study.tune").exists()


def test_a_broken_driver_stops_gpus_and_the_study_with_its_cause(project):
    install_gpus(project, "util=0")
    project.env["FAKE_NVML_INIT"] = "18"
    GatedStudy(project, 1, "")
    (host,) = json.loads(project.tune("gpus", "--json", status=1).stdout)["hosts"]
    assert project.tune("study.toml", status=1).stderr.count(host["error"]) == 1


def test_local_as_a_listed_host_has_its_own_setup_and_folder(project):
    project.write("code/train.sh", '[ "$READY" = yes ]')
    host = "{ name = 'local', workdir = 'code', setup = 'export READY=yes' }"
    project.write("study.toml", f"mode = 'grid'\ncommand = 'sh train.sh'\n[space]\nx = [1]\n[ssh]\nhosts = [{host}]")
    project.tune("study.toml")
    assert [(run["host"], run["state"]) for run in project.runs()] == [("local", "completed")]


def test_a_setup_line_that_fails_before_its_last_command_is_named_and_no_run_starts(project):
    setup = "[ -f none ] && source none\\ncd missing && export READY=yes\\ntrue"
    study = GatedStudy(project, 1, f'[ssh]\nhosts = [{{ name = "local", setup = "{setup}" }}]')
    study.release()
    errors = project.tune("study.toml", status=1).stderr
    assert "line 2, `cd missing && export READY=yes`" in errors and "No such file" in errors
    assert study.starts() == []
