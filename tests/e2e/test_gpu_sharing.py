"""Runs that share a card or a host's cores, on a stand-in for a card that slows down and fills up."""

import os
import re
import sys

import pytest
from coordinator import Agent, attempt, duration, resources, shell
from fake_gpus import change_gpus, install_gpus
from harness import PATIENCE, wait_until

# The card does the work of two lone runs, and less when more share it. Its memory holds `fits` runs.
TRAIN = """
    import os, pathlib, sys, time
    from tune_client import report
    live, fits = pathlib.Path("live"), int(sys.argv[1])
    mine = live / os.environ["TUNE_TRIAL"]
    mine.touch()
    try:
        if len(os.listdir(live)) > fits:
            sys.exit("torch.OutOfMemoryError: CUDA out of memory.")
        step = 0
        while not os.path.exists("go"):
            time.sleep(0.2 * max(1, len(os.listdir(live)) / 2) ** 2)
            step += 100 * (1 + int(mine.name))
            report(1, step)
    finally:
        mine.unlink()
    report(1, step + 1)
"""
THREADS = "echo ${OMP_NUM_THREADS-unset} ${MKL_NUM_THREADS-unset} ${OPENBLAS_NUM_THREADS-unset}"


def start_sharing(project, fits):
    install_gpus(project, "util=0")
    project.write("train.py", TRAIN)
    (project.root / "live").mkdir()
    head = f"command = '{sys.executable} -S train.py {fits}'\nmode = 'grid'\nspace.x = {list(range(8))}\n"
    project.write("study.toml", head + "resources.runs_per_gpu = 'auto'")
    return project.start("study.toml")


def limits(tune):
    return [int(count) for count in re.findall(r"(\d+) slots?", tune.output())]


def finish(project, tune):
    project.write("go", "")
    assert tune.wait(PATIENCE) == 0, tune.output()
    runs = project.runs()
    assert [run["state"] for run in runs] == ["completed"] * 8
    return runs


def test_runs_are_added_while_the_card_gets_faster_and_none_is_stopped_to_go_back(project):
    tune = start_sharing(project, fits=99)
    wait_until(lambda: 3 in limits(tune), "a third run")
    wait_until(lambda: "GPU 0 goes back to 2" in (project.root / "study.tune/tune.log").read_text(), "the verdict")
    assert max(limits(tune)) == 3
    assert [run["attempts"] for run in finish(project, tune)] == [1] * 8


def test_a_run_that_finds_no_memory_beside_others_costs_no_trial(project):
    tune = start_sharing(project, fits=1)
    wait_until(lambda: "memory ran out beside other runs" in " ".join(tune.output().split()), "the back-off")
    assert sorted(run["attempts"] for run in finish(project, tune)) == [1] * 7 + [2]


@pytest.mark.parametrize(
    ("given", "inherited", "env", "sharers"),
    [
        ({"gpus": "none", "parallel": 2}, {}, {}, 2),
        ({"gpus": "all", "runs_per_gpu": 3}, {}, {}, 6),
        ({"gpus": "none", "parallel": 1}, {}, {}, None),
        ({"gpus": "none", "parallel": 2}, {"NUMEXPR_NUM_THREADS": "5"}, {}, None),
        ({"gpus": "none", "parallel": 2}, {}, {"NUMEXPR_NUM_THREADS": "5"}, None),
    ],
)
def test_the_slots_share_the_cores_unless_the_user_has_set_the_threads(project, given, inherited, env, sharers):
    install_gpus(project, "util=0;util=0")
    unset = {name: None for name in os.environ if name.endswith("_NUM_THREADS")}
    agent = Agent(project, unset | inherited).setup(resources=resources(**given))
    agent.wait("capacity")
    project.write("threads.sh", THREADS)
    agent.run(0, ["sh", "threads.sh"], env=env)
    (seen,) = set(agent.log(0).split())
    # A container's quota may allow fewer cores than it can see.
    assert 1 <= int(seen) <= max(1, len(os.sched_getaffinity(0)) // sharers) if sharers else seen == "unset"


def test_only_a_run_that_does_nothing_at_all_is_called_idle(project):
    install_gpus(project, ";".join(["util=0"] * 5))
    agent = Agent(project).setup(resources=resources(gpus="all"), idle_check=duration(1.5))
    agent.wait("capacity")
    change_gpus(project, "util=0;util=0;util=0;util=90;util=0")
    scripts = [
        "while sleep 0.5; do echo evaluating; done",
        "while sleep 0.5; do tune report 1 1; done",
        "while sleep 0.3; do head -c 15000000 /dev/zero | sha512sum >/dev/null; done",
        "exec sleep 9999",
        "tune report 1 1; exec sleep 9999",
    ]
    for run, script in enumerate(scripts):
        agent.start(run, shell(script))
    agent.wait("idle", lambda body: body == [attempt(4), duration(3)])
    assert {sender["run"] for sender, _ in agent.all("idle")} == {4}


def test_a_launcher_that_overrides_the_mask_is_refused_where_that_matters(project):
    install_gpus(project, "util=0;util=0")
    project.write("bin/deepspeed", "#!/bin/sh\ntouch started").chmod(0o755)
    head = "command = 'bin/deepspeed --num_gpus 1 train.py'\nmode = 'grid'\nspace.x = [1, 2]\n"
    project.write("study.toml", head + "resources.gpus = 'all'")
    assert "`deepspeed --master_port {tune.port} train.py`" in project.tune("study.toml", status=1).stderr
    assert not (project.root / "started").exists()
    project.tune("study.toml", "--set", "resources.gpus=[0]")
