"""Which of a run's processes get the stop signal, and when."""

import os
import signal
import sys
from pathlib import Path

import pytest
from coordinator import Agent, attempt, shell
from harness import wait_until

# It saves until the test lets it end, and meanwhile needs its worker and its output.
TRAINER = """
import os, signal, subprocess, sys, time

name = os.environ.get("NAME", "trainer")
# A line is written in one piece, since ranks share their output.
say = lambda *words: os.write(1, (" ".join([name, *words]) + os.linesep).encode())
signals = []
for number in (signal.SIGTERM, signal.SIGUSR1):
    signal.signal(number, lambda number, _: signals.append(signal.Signals(number).name))
worker = subprocess.Popen(["sleep", "9000"])
say("ready")
while not signals:
    time.sleep(0.02)
if name == "failing":
    sys.exit(143)
say("saving")
while not os.path.exists("go"):
    time.sleep(0.02)
say("saved after", *signals, "with its worker", "gone" if worker.poll() else "alive")
"""
# Like the real one, it signals its ranks' process groups when it is signalled, or when a rank fails.
TORCHRUN = """
import os, signal, subprocess, sys, time

def end_ranks(*_):
    for rank in ranks:
        if rank.poll() is None:
            os.killpg(rank.pid, signal.SIGTERM)
    sys.exit(1)

signal.signal(signal.SIGTERM, end_ranks)
start = lambda name: subprocess.Popen([sys.executable, "train.py"], env={**os.environ, "NAME": name}, process_group=0)
ranks = [start(name) for name in sys.argv[1:]]
while None in (codes := [rank.poll() for rank in ranks]):
    while os.path.exists("hold"):
        time.sleep(0.02)
    if any(codes):
        end_ranks()
    time.sleep(0.02)
"""
TRAIN = f"{sys.executable} -S train.py"


def stop_and_let_save(project, agent):
    agent.send({"terminate": attempt(0)})
    wait_until(lambda: "trainer saving" in agent.log(0))
    # The supervisor looks for further processes to signal a few times meanwhile.
    assert agent.run(1, ["sleep", "0.3"])["exit"] == {"code": 0}
    project.write("go", "")
    agent.ended(0)
    assert not [line for line in project.processes().values() if "sleep 9" in line]


@pytest.mark.parametrize(
    "argv",
    [
        TRAIN.split(),
        shell(f"sh -c '{TRAIN}; echo went on'; echo went on"),
        shell(f"{TRAIN} 2>&1 | tee copy"),
        ["bash", "-c", f"exec > >(cat); {TRAIN}; echo went on"],
        shell(f"sleep 9001 | {TRAIN}"),
        ["timeout", "1h", *TRAIN.split()],
        [sys.executable, "-c", f"import os; os.system('{TRAIN}'); print('went on')"],
        [sys.executable, "torchrun", "trainer", "other"],
    ],
    ids=["alone", "shells", "pipe", "substitution", "fed", "timeout", "under Python", "launcher"],
)
def test_a_trainer_gets_one_signal_and_keeps_its_helpers_while_it_saves(project, argv):
    project.write("train.py", TRAINER)
    project.write("torchrun", TORCHRUN)
    agent = Agent(project).setup()
    agent.start(0, argv)
    wait_until(lambda: agent.log(0).count("ready") == 1 + ("other" in argv))
    stop_and_let_save(project, agent)
    assert "trainer saved after SIGTERM with its worker alive\n" in agent.log(0)
    assert "went on" not in agent.log(0)


def test_a_rank_that_fails_does_not_make_its_launcher_end_the_others(project):
    project.write("train.py", TRAINER)
    project.write("torchrun", TORCHRUN)
    agent = Agent(project).setup()
    # The launcher does not look at its ranks until it has been suspended, so that a loaded machine decides nothing.
    hold = project.write("hold", "")
    agent.start(0, [sys.executable, "torchrun", "trainer", "failing"])
    wait_until(lambda: agent.log(0).count("ready") == 2)
    [launcher] = [pid for pid, line in project.processes().items() if "torchrun" in line]
    agent.send({"terminate": attempt(0)})
    with open(f"/proc/{launcher}/stat", "rb", buffering=0) as stat:
        wait_until(lambda: b") T " in os.pread(stat.fileno(), 100, 0))
    hold.unlink()
    stop_and_let_save(project, agent)
    assert "trainer saved after SIGTERM with its worker alive\n" in agent.log(0)


def test_a_child_gets_the_chosen_signal_when_its_parent_has_gone(project):
    project.write("train.py", TRAINER)
    agent = Agent(project).setup(stop_signal="usr1")
    agent.start(0, [sys.executable, "-c", f"import subprocess; subprocess.run({TRAIN.split()})"])
    wait_until(lambda: "ready" in agent.log(0))
    stop_and_let_save(project, agent)
    assert agent.ended(0)["exit"] == {"signal": signal.SIGUSR1.name}
    assert "trainer saved after SIGUSR1 with its worker alive\n" in agent.log(0)


@pytest.mark.frameworks
@pytest.mark.parametrize("other_rank", ["trainer", "failing"])
def test_under_the_real_torchrun_a_rank_gets_one_signal_and_the_whole_grace(project, other_rank):
    project.write("train.py", f"import os; os.environ['NAME'] = ['trainer', '{other_rank}'][int(os.environ['RANK'])]")
    with (project.root / "train.py").open("a") as script:
        script.write(TRAINER)
    agent = Agent(project).setup()
    # It would kill its ranks a second after it had been signalled. It looks at them every two.
    options = ["--standalone", "--nproc-per-node=2", "--shutdown-timeout=1", "--monitor-interval=2"]
    agent.start(0, [str(Path(sys.executable).with_name("torchrun")), *options, "train.py"])
    wait_until(lambda: agent.log(0).count("ready") == 2)
    agent.send({"terminate": attempt(0)})
    assert agent.run(2, ["sleep", "4"])["exit"] == {"code": 0}
    stop_and_let_save(project, agent)
    saves = agent.log(0).count("trainer saved after SIGTERM with its worker alive\n")
    assert saves == 1 + (other_rank == "trainer"), agent.log(0)
