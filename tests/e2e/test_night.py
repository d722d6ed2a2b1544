"""What goes wrong in the night costs no trial, and what only looks wrong stops nothing."""

import json
import os
import time

import pytest
from fake_gpus import install_gpus
from harness import wait_until

SEARCH = """
    command = "sh train.sh {x}"
    trials = 40
    study_seed = 1
    seeds = { count = 1, name = "" }
    sampler.kind = "random"
    space.x = { uniform = [0, 1] }
"""
BUSY = "RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable"


def states(project):
    return [run["state"] for run in project.runs()]


def test_a_sick_card_with_normal_readings_is_named_and_costs_no_trial(project):
    install_gpus(project, "util=0;util=0;util=0")
    script = f"""
        if [ $CUDA_VISIBLE_DEVICES = 0 ]; then echo >>sick; echo '{BUSY}'; exit 1; fi
        until [ -e sick ] && [ $(wc -l <sick) -ge 3 ]; do sleep 0.1; done
        tune report $1 1
    """
    project.write("train.sh", script)
    project.write("study.toml", SEARCH.replace("40", "24") + "resources.gpus = 'all'")
    told = project.tune("study.toml").stderr
    assert states(project) == ["completed"] * 24
    assert "GPU 0: it fails runs that work on other cards" in " ".join(told.split())
    assert (project.root / "sick").read_text().count("\n") <= 5


def test_a_crashing_region_is_blamed_on_no_card_and_stops_nothing(project):
    install_gpus(project, "util=0;util=0")
    project.write("train.sh", '[ $1 -le 4 ] || [ $1 -gt 24 ] || { echo "too large"; exit 1; }; tune report $1 1')
    head = f"command = 'sh train.sh {{x}}'\nmode = 'grid'\nspace.x = {list(range(1, 31))}\n"
    project.write("study.toml", head + "resources.gpus = 'all'")
    assert "it fails runs" not in " ".join(project.tune("study.toml", status=1).stderr.split())
    assert states(project) == ["completed"] * 4 + ["failed"] * 20 + ["completed"] * 6


@pytest.mark.parametrize("study", [SEARCH, f"command = 'sh train.sh {{x}}'\nmode = 'grid'\nspace.x = {[*range(40)]}\n"])
def test_a_study_halts_when_its_data_vanishes_and_the_next_start_makes_up_for_it(project, study):
    project.write("data", "")
    project.write("train.sh", "cat data || exit; [ $TUNE_TRIAL != 0 ] || rm data; tune report $1 1")
    project.write("study.toml", study + "resources.parallel = 1")
    assert "No such file" in project.tune("study.toml", status=1).stderr
    assert states(project) == ["completed"] + ["failed"] * 10
    project.write("data", "")
    project.tune("study.toml")
    assert states(project) == ["completed"] * 40


def test_status_shows_a_run_that_has_long_been_silent(project):
    project.write("train.sh", "echo loading; exec sleep 9999")
    project.write("study.toml", SEARCH + "resources.parallel = 1")
    project.start("study.toml")
    (log,) = wait_until(lambda: [log for log in project.root.glob("*.tune/runs/*/output.log") if log.read_text()])
    wait_until(lambda: json.loads(project.tune("status", "study.toml", "--json").stdout)["slots"])
    assert "no output" not in project.tune("status", "study.toml").stdout
    curves = wait_until(lambda: [curve for curve in project.root.glob("*.tune/curves/*") if curve.read_text()])
    for trace in [log, *curves]:
        os.utime(trace, (time.time() - 1200,) * 2)
    assert "no report and no output for 20:" in " ".join(project.tune("status", "study.toml").stdout.split())
