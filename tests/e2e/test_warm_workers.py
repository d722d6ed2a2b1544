"""`python -m tune_client module:function` imports once for each slot, and no run can tell."""

import json
import os
import signal
import sys
import textwrap

import pytest
from coordinator import Agent, attempt
from harness import wait_until
from scripts import log_of, states

COUNTS_IMPORTS = "with open('imports', 'a') as imports: imports.write('.')\n"
CALL = [sys.executable, "-m", "tune_client", "job:train"]


def write_job(project, text):
    project.write("job.py", COUNTS_IMPORTS + textwrap.dedent(text))


def run_grid(project, values=(1, 2, 3), keys="", call=CALL, status=0):
    space = f"space.x = {json.dumps(values)}"
    project.write("study.toml", f"command = {json.dumps(call)}\nmode = 'grid'\n{space}\nresources.parallel = 1\n{keys}")
    project.tune("study.toml", status=status)
    assert project.processes() == {}
    return project.runs()


def imports(project):
    return len((project.root / "imports").read_text())


def scores(runs):
    return [run["score"] for run in runs]


def test_each_run_starts_from_a_clean_copy_with_its_own_folder_and_log(project):
    job = """
        import atexit, os, tune_client
        CALLS, TABLE = [], open("job.py")
        atexit.register(print, "bye")
        def train(x, out):
            global unclosed
            CALLS.append(x)
            assert out == str(tune_client.run_dir()) and TABLE.read().startswith("with")
            assert "TUNE_WORKER_FD" not in os.environ and os.getpgrp() == os.getpid()
            if x == 2:
                unclosed = open("unclosed", "w")
                unclosed.write("flushed")
            os.system(f"echo trial $TUNE_TRIAL")
            return sum(CALLS)
    """
    write_job(project, job)
    assert scores(run_grid(project, call=[*CALL, "--out={tune.dir}"])) == [1, 2, 3]
    assert imports(project) == 1
    assert [log_of(project, trial) for trial in range(3)] == [f"trial {trial}\nbye\n" for trial in range(3)]
    assert (project.root / "unclosed").read_text() == "flushed"


def test_a_crash_an_exception_or_a_leftover_costs_one_run(project):
    job = """
        import os, subprocess, sys
        def train(x):
            subprocess.Popen(["sleep", "9000"], start_new_session=True)
            if x == "crash":
                os.kill(os.getpid(), 9)
            if x == "exit":
                sys.exit(3)
            return 1 / (x != "raise")
    """
    write_job(project, job)
    runs = run_grid(project, ["a", "crash", "raise", "exit", "b"], status=1)
    assert states(runs) == ["completed", "failed", "failed", "failed", "completed"]
    assert "SIGKILL" in runs[1]["detail"] and "3" in runs[3]["detail"]
    assert "ZeroDivisionError" in log_of(project, 2)
    assert imports(project) == 1


def test_a_stop_a_kill_or_a_prune_spares_the_worker_and_its_death_costs_no_run(project):
    job = """
        import os, time, tune_client
        def train(wait=0):
            print(os.getpid())
            tune_client.report(1, 5)
            time.sleep(wait)
    """
    write_job(project, job)
    agent = Agent(project).setup()
    for run, request in enumerate(["terminate", "kill", "terminate"]):
        agent.start(run, [*CALL, "--wait=9000"])
        wait_until(lambda run=run: agent.reports(run))
        agent.send({request: attempt(run)})
        assert agent.ended(run)["exit"] == {"signal": "SIGKILL" if request == "kill" else "SIGTERM"}
    agent.start(3, [*CALL, "--wait=9000"], next_check=5)
    agent.asked(3, 5)
    agent.answer(3, "prune")
    assert (agent.ended(3)["exit"], imports(project)) == ({"code": 0}, 1)

    [worker] = [pid for pid, line in project.processes().items() if "job:train" in line]
    os.kill(worker, signal.SIGKILL)
    assert (agent.run(4, CALL)["exit"], imports(project)) == ({"code": 0}, 2)
    # This time it dies while its run is going.
    [worker] = [pid for pid, line in project.processes().items() if "job:train" in line]
    agent.start(5, [*CALL, "--wait=9000"])
    wait_until(lambda: agent.reports(5))
    os.kill(worker, signal.SIGKILL)
    os.kill(int(wait_until(lambda: agent.log(5))), signal.SIGUSR2)
    assert agent.ended(5)["exit"] == {"signal": "SIGUSR2"}
    assert (agent.run(6, CALL)["exit"], imports(project)) == ({"code": 0}, 3)
    agent.process.kill()
    wait_until(lambda: not project.processes(), "every process to end")


def test_an_edit_or_another_environment_gets_a_new_import(project):
    write_job(project, "import os, helper\nCARD = os.environ.get('CARD')\ndef train(): print(helper.WORD, CARD)")
    project.write("helper.py", "WORD = 'old'")
    agent = Agent(project).setup()
    for run in (0, 1):
        agent.run(run, CALL)
    project.write("helper.py", "WORD = 'edited'")
    agent.run(2, CALL)
    agent.run(3, CALL, env={"CARD": "1"})
    assert [agent.log(run) for run in range(4)] == ["old None\n", "old None\n", "edited None\n", "edited 1\n"]
    assert imports(project) == 3


@pytest.mark.parametrize(
    ("top", "reason"),
    [
        ("import tune_client; VALUES = tune_client.params()", "reads TUNE_PARAMS"),
        ("import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()", "starts threads"),
        ("import subprocess; subprocess.Popen(['sleep', '9000'])", "starts a process"),
        ("DEVICE = open('/dev/full')", "/dev/full open"),
        ("LOG = open('log', 'w')", "log open"),
        ("import time; BEGAN = time.monotonic()", "`BEGAN`"),
        ("import random; NOISE = random.Random()", "`NOISE`"),
    ],
)
def test_an_import_that_a_fork_would_falsify_is_done_for_each_run(project, top, reason):
    write_job(project, f"{top}\ndef train(x): return x")
    assert (scores(run_grid(project, [1, 2])), imports(project)) == ([1, 2], 2)
    assert reason in (project.root / "study.tune/tune.log").read_text()


def test_cold_imports_for_each_run(project):
    write_job(project, "def train(x): return x")
    runs = run_grid(project, [1, 2], call=[sys.executable, "-m", "tune_client", "--cold", "job:train"])
    assert (scores(runs), imports(project)) == ([1, 2], 2)


@pytest.mark.parametrize(("seeding", "different"), [("", 3), ("random.seed(1); numpy.random.seed(1)", 1)])
def test_global_generators_are_as_after_a_new_import(project, seeding, different):
    job = f"""
        import numpy.random, random
        numpy.ones((300, 300)) @ numpy.ones((300, 300))
        {seeding}
        def train(x): print(random.random(), numpy.random.random())
    """
    write_job(project, job)
    run_grid(project)
    draws = zip(*(log_of(project, trial).split() for trial in range(3)), strict=True)
    assert ([len(set(drawn)) for drawn in draws], imports(project)) == ([different, different], 1)


@pytest.mark.parametrize(
    ("signature", "score", "keys", "expected"),
    [
        ("x", "x", "seeds.values = [7]", 1),
        ("x, seed", "seed", "seeds.values = [7]", 7),
        ("**given", "given['seed']", "seeds.values = [7]", 7),
        ("x, seed=-1", "seed - int(os.environ['TUNE_SEED'])", "", 0),
    ],
)
def test_the_seed_goes_to_a_function_that_takes_it(project, signature, score, keys, expected):
    write_job(project, f"import os\ndef train({signature}): return {score}")
    assert scores(run_grid(project, [1], keys)) == [expected]


@pytest.mark.frameworks
def test_pytorch_is_imported_once_although_its_threads_have_worked(project):
    job = """
        import pandas, sklearn.ensemble, torch
        DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
        DATA = torch.ones(2000, 2000).exp()
        def train(x): return DATA.log().mean() + torch.rand(())
    """
    write_job(project, job)
    runs = run_grid(project, keys="env.OMP_NUM_THREADS = 2")
    assert (len(set(scores(runs))), imports(project)) == (3, 1)
