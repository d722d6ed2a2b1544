"""Signals that reach an agent, a supervisor or a run from outside, and whose doing a run's exit then is."""

import os
import signal
import time
from pathlib import Path

import pytest
from coordinator import NEVER, Agent, attempt, python, shell
from harness import wait_until

IN_SLURM = {"SLURM_JOB_ID": "1"}
GATED = "echo $$ $PPID; until test -e go; do sleep 0.05; done"
# It logs each SIGTERM and SIGUSR1, and then leaves with the status that the test writes to the file `go`.
COUNTS_SIGNALS = """
import os, signal, time
for number in (signal.SIGTERM, signal.SIGUSR1):
    signal.signal(number, lambda number, _: print(signal.Signals(number).name))
print(os.getpid(), os.getppid())
while not (os.path.exists("go") and os.path.getsize("go")):
    time.sleep(0.02)
os._exit(int(open("go").read()))
"""


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0]
    except OSError:
        return "gone"


def start(agent, argv, run=0):
    """Returns the pids of the run and its supervisor."""
    agent.start(run, argv)
    return map(int, wait_until(lambda: agent.log(run).endswith("\n") and agent.log(run)).split())


def suspend(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: state(pid) == "T")


@pytest.mark.parametrize("how", ["kill", "signal"])
def test_an_exit_stands_when_the_stop_comes_while_a_leftover_is_being_ended(project, how):
    agent = Agent(project).setup()
    run, _ = start(agent, shell("trap '' TERM; (until test -e go; do sleep 0.05; done) & echo $$ $PPID"))
    wait_until(lambda: state(run) == "gone")
    if how == "signal":
        # An exit is in doubt for a quarter of a second at most.
        time.sleep(0.3)
        agent.process.terminate()
        agent.wait("leaving")
        project.write("go", "")
    else:
        agent.send({"terminate": attempt(0)})
        agent.send({"kill": attempt(0)})
    ended = agent.ended(0)
    assert (ended["exit"], ended["exited_unasked"], ended["interrupted"]) == ({"code": 0}, True, False)


@pytest.mark.parametrize("exits_first", [False, True])
def test_a_suspended_supervisor_is_woken_to_stop_its_run(project, exits_first):
    agent = Agent(project).setup()
    run, supervisor = start(agent, shell(f"trap 'exit 0' TERM; {GATED}"))
    suspend(supervisor)
    if exits_first:
        project.write("go", "")
        wait_until(lambda: state(run) == "Z")
    agent.send({"terminate": attempt(0)})
    ended = agent.ended(0)
    assert (ended["exit"], ended["exited_unasked"]) == ({"code": 0}, exits_first)
    assert "was suspended" in agent.wait("trace")
    suspend(supervisor)
    assert agent.close() == 0 and not project.processes()


def test_a_suspended_supervisor_ends_its_run_when_the_agent_is_killed(project):
    agent = Agent(project).setup()
    _, supervisor = start(agent, shell(GATED))
    suspend(supervisor)
    agent.process.kill()
    wait_until(lambda: not project.processes(), "every process to end")


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGUSR2])
def test_a_warning_signal_to_the_agent_and_supervisor_leaves_the_run_going(project, number):
    agent = Agent(project).setup()
    _, supervisor = start(agent, shell(GATED))
    os.kill(supervisor, number)
    agent.process.send_signal(number)
    assert number.name in agent.wait("trace")
    project.write("go", "")
    ended = agent.ended(0)
    assert (ended["exit"], ended["exited_unasked"], ended["interrupted"]) == ({"code": 0}, True, False)
    assert not agent.all("doubt")


@pytest.mark.parametrize("answer", ["dies", "1", "0"])
def test_a_run_that_leaves_on_slurms_warning_has_not_failed(project, answer):
    agent = Agent(project, env=IN_SLURM).setup()
    run, supervisor = start(agent, shell(GATED) if answer == "dies" else python(COUNTS_SIGNALS))
    for pid in (run, supervisor, agent.process.pid):
        os.kill(pid, signal.SIGUSR1)
    if answer != "dies":
        wait_until(lambda: "SIGUSR1" in agent.log(0))
        project.write("go", answer)
    assert agent.ended(0)["interrupted"] == (answer != "0")
    assert ["exited 0 after its job was sent SIGUSR1" in doubt["text"] for _, doubt in agent.all("doubt")] == (
        [True] if answer == "0" else []
    )
    assert not agent.run(1, ["false"])["interrupted"]


@pytest.mark.parametrize("reached", [("run", "supervisor", "agent"), ("agent", "supervisor", "run"), ("agent",)])
def test_a_run_gets_one_sigterm_at_the_end_of_a_slurm_job(project, reached):
    agent = Agent(project, env=IN_SLURM).setup(grace=NEVER)
    run, supervisor = start(agent, python(COUNTS_SIGNALS))
    targets = [{"run": run, "supervisor": supervisor, "agent": agent.process.pid}[name] for name in reached]
    for sent in (signal.SIGCONT, signal.SIGTERM):
        for pid in targets:
            os.kill(pid, sent)
            # Two signals that are pending at once would count as one.
            time.sleep(0.05)
    wait_until(lambda: "SIGTERM" in agent.log(0))
    # The supervisor holds its own signal back for a second.
    time.sleep(1.3 if "run" in reached else 0.2)
    project.write("go", "0")
    assert agent.ended(0)["interrupted"] and agent.log(0).count("SIGTERM") == 1
