"""No process of a run outlives it, whoever is killed; and how a run's end is described."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from coordinator import NEVER, Agent, attempt, python, shell
from harness import unshare, wait_until

# A plain child, one in its own session, and two daemons. All ignore SIGTERM.
BROOD = """
(trap '' TERM
 sleep 9001 & setsid sleep 9002 & (setsid sleep 9003 &) ; (sleep 9004 &) ; exec sleep 9005) &
until test -e go; do sleep 0.05; done
"""


def pids(project, part):
    return [pid for pid, command in project.processes().items() if part in command]


def process_name(pid):
    try:
        return Path(f"/proc/{pid}/comm").read_text()
    except OSError:
        return ""


def await_brood(project):
    wait_until(lambda: sum(line.startswith("sleep 900") for line in project.processes().values()) == 5)


def start_brood(project, agent):
    agent.start(0, shell(f"echo $TUNE_SOCKET; {BROOD}"))
    await_brood(project)
    return Path(agent.log(0).strip()).parent


@pytest.mark.parametrize("how", ["exit", "prune", "terminate", "kill", "supervisor"])
def test_a_slot_is_free_only_when_it_is_empty(project, how):
    agent = Agent(project).setup(grace=NEVER if how in ("kill", "supervisor") else 0.1)
    start_brood(project, agent)
    supervisor = pids(project, "__supervisor")[0]
    agent.start(1, ["sleep", "8000"])
    agent.started(1)
    if how == "exit":
        project.write("go", "")
    elif how == "prune":
        agent.answer(0, "prune")
    elif how == "supervisor":
        os.kill(supervisor, signal.SIGKILL)
    else:
        agent.send({how: attempt(0)})
    ended = agent.ended(0)
    assert not pids(project, "sleep 900") and pids(project, "sleep 8000")
    assert ended["interrupted"] == (how == "supervisor")
    assert (ended["exit"] == {"code": 0}) == (how == "exit")
    assert agent.run(2, ["true"])["exit"] == {"code": 0}


@pytest.mark.parametrize("how", ["end of input", "killed", "lease"])
def test_nothing_is_left_when_the_agent_goes(project, how):
    agent = Agent(project).setup(lease=5 if how == "lease" else None)
    scratch = start_brood(project, agent)
    if how == "killed":
        agent.process.kill()
    elif how == "end of input":
        assert agent.close() == 0 and not project.processes()
    wait_until(lambda: not project.processes(), "every process to end")
    assert not scratch.exists()


@pytest.mark.parametrize("victims", ["tune", "agent", "all named tune"])
def test_nothing_is_left_when_a_real_study_is_killed(project, victims):
    project.write("run.sh", BROOD)
    project.write("study.toml", 'command = "sh run.sh"\nmode = "grid"\nspace.x = [1]\nrun.grace = 0.1')
    study = project.start("study.toml")
    await_brood(project)
    doomed = {*pids(project, "sleep 900"), *pids(project, "__supervisor")}
    # The last is what `pkill -9 tune` would hit.
    named = [pid for pid in project.processes() if "tune" in process_name(pid)]
    for pid in {"tune": [study.pid], "agent": pids(project, "__agent"), "all named tune": named}[victims]:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not doomed & set(project.processes()), "the run's processes to end")
    study.kill()
    wait_until(lambda: not project.processes(), "every process to end")


def test_the_folder_of_an_agent_that_was_killed_with_its_supervisors_is_swept_up(project):
    agent = Agent(project).setup()
    scratch = Path(agent.run(0, shell("echo $TUNE_SOCKET"))["tail"]).parent
    # The agent goes last, since its death wakes a supervisor, which would be killed in the middle of its sweep.
    victims = sorted(project.processes(), key=lambda pid: pid == agent.process.pid)
    for sent in (signal.SIGSTOP, signal.SIGKILL):
        for pid in victims:
            os.kill(pid, sent)
    wait_until(lambda: not project.processes())
    # A dying process loses its environment, by which it is found here, before it lets go of its lock on the folder.
    wait_until(lambda: Agent(project).setup().close() == 0 and not scratch.exists())


def test_a_restart_waits_for_the_dying_attempt(project):
    first = Agent(project).setup(orphan_grace=NEVER)
    first.start(0, shell("trap '' TERM; echo old; until test -e go; do sleep 0.05; done; echo last words"))
    wait_until(lambda: first.log(0))
    first.process.kill()
    second = Agent(project).setup(checkpoints=True)
    second.start(0, ["echo", "new"], number=2)
    second.run(1, ["true"])
    assert second.log(0) == "old\n"
    project.write("go", "")
    second.ended(0, 2)
    assert second.log(0) == "old\nlast words\nnew\n"


def test_a_heard_prune_gets_its_grace_and_an_unheard_one_does_not(project):
    agent = Agent(project).setup()
    agent.start(0, shell("tune report 1 5; echo status $?; sleep 0.3; echo saved"), next_check=5)
    unheard = """
import os, socket, time
link = socket.socket(socket.AF_UNIX)
link.connect(os.environ["TUNE_SOCKET"])
link.sendall(b'{"type": "report", "reward": 1, "step": 5, "reply": false}\\n')
time.sleep(9999)
"""
    agent.start(1, python(unheard), next_check=5)
    for run in (0, 1):
        agent.asked(run, 5)
        agent.answer(run, "prune")
    assert (agent.ended(0)["exit"], agent.log(0)) == ({"code": 0}, "status 3\nsaved\n")
    assert agent.ended(1)["exit"] == {"signal": "SIGTERM"}


def test_a_stopped_run_gets_one_sigterm_and_may_clean_up(project):
    agent = Agent(project).setup()
    agent.start(0, shell("trap 'echo term; sleep 0.3 && echo saved; exit' TERM; echo $$; kill -STOP $$; sleep 9999"))
    pid = wait_until(lambda: agent.log(0)).strip()
    wait_until(lambda: ") T " in Path(f"/proc/{pid}/stat").read_text())
    agent.send({"terminate": attempt(0)})
    wait_until(lambda: "term" in agent.log(0))
    agent.send({"terminate": attempt(0)})
    assert agent.ended(0)["tail"] == f"{pid}\nterm\nsaved"


@pytest.mark.parametrize("order", [("run", "__supervisor", "__agent"), ("__agent", "run", "__supervisor")])
def test_a_run_that_exits_well_because_the_host_signals_everything_is_interrupted(project, order):
    agent = Agent(project, env={"SLURM_JOB_ID": "1"}).setup()
    agent.start(0, python("import os, signal; signal.signal(15, lambda *_: os._exit(0)); print('run'); signal.pause()"))
    wait_until(lambda: agent.log(0))
    targets = [pids(project, part)[0] for part in order]
    # As Slurm does it.
    for sent in (signal.SIGCONT, signal.SIGTERM):
        for pid in targets:
            subprocess.run(["sh", "-c", f"kill -{sent.value} {pid}"], capture_output=True, check=False)
    assert agent.ended(0)["interrupted"] and "SIGTERM" in agent.wait("leaving")
    assert not agent.ended(0)["exited_unasked"]
    assert agent.process.wait() == 0 and not project.processes()


def test_an_ending_is_described(project):
    agent = Agent(project).setup()
    crashed = agent.run(0, shell("seq 100000; ulimit -c 0; kill -SEGV $$"))
    assert crashed["exit"] == {"signal": "SIGSEGV"} and not crashed["out_of_memory"]
    assert crashed["tail"].endswith("99999\n100000") and len(crashed["tail"]) < 200
    starved = agent.run(1, python("bytearray(1 << 60)"))
    assert starved["exit"] == {"code": 1} and starved["out_of_memory"]
    assert not agent.run(2, ["echo", "CUDA out of memory, so halving the batch"])["out_of_memory"]
    killed = agent.run(3, shell("kill -TERM $$"))
    assert killed["exit"] == {"signal": "SIGTERM"} and not killed["interrupted"]


def test_an_agent_runs_in_a_container_that_hides_its_session_leader(project):
    container = [*unshare("--pid", "--fork", "--mount-proc"), *shell('"$0" "$@"; exit')]
    agent = Agent(project, wrapper=container).setup()
    assert agent.wait("capacity")["slots"] == 4
    assert agent.run(0, ["true"])["exit"] == {"code": 0}
    assert agent.close() == 0


def test_a_run_that_fails_on_a_full_disk_is_not_blamed(project):
    disk = project.root / "study.tune"
    disk.mkdir()
    mount = [*unshare("--mount"), *shell('mount -t tmpfs -o size=400k none "$0" && exec "$@"'), disk]
    agent = Agent(project, wrapper=mount).setup()
    assert not agent.run(0, ["false"])["interrupted"]
    assert agent.run(1, shell('cat /dev/zero > "$TUNE_DIR/checkpoint"'))["interrupted"]
    assert agent.run(2, ["true"])["interrupted"]
    assert ["No space left" in cause for cause in agent.all("cannot_write")] == [True, True]


def test_a_limit_on_file_size_ends_only_the_run_that_passes_it(project):
    agent = Agent(project, wrapper=[*shell('ulimit -c 0; ulimit -f 60; exec "$@"'), "-"]).setup()
    for run, (script, signal_name) in enumerate([("exec yes >file", "SIGXFSZ"), ("exec yes", "SIGPIPE")]):
        ended = agent.run(run, shell(script))
        assert ended["exit"] == {"signal": signal_name} and not ended["interrupted"]


def test_a_log_is_sent_only_if_the_coordinator_cannot_see_it(project):
    project.write("study.tune/lock", "ours")
    for run, token in enumerate(["ours", "theirs"]):
        agent = Agent(project, env={"SLURM_STEP_ID": "0"}).setup(owner_token=token)
        agent.run(run, shell(r"seq 5000; printf '\377'"), prepare=["echo", "prepared"])
        written = Path(agent.started(run)["dir"], "output.log").read_bytes()
        assert written.startswith(b"prepared\n1\n") and agent.sent_log(run) == (b"" if token == "ours" else written)
    assert max(len(piece) for _, piece in agent.all("log")) < 950


def test_a_flood_of_output_over_a_stalled_link_takes_no_memory_and_loses_no_report(project):
    agent = Agent(project).setup(owner_token="theirs")
    agent.wait("capacity")
    agent.reading.clear()
    agent.start(0, shell("head -c 100000000 /dev/zero; tune report 1 1; echo the end; touch done"))
    wait_until((project.root / "done").exists)
    agent.send("ping")
    agent.reading.set()
    agent.ended(0)
    peak = Path(f"/proc/{agent.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
    assert int(peak) < 40_000 and agent.reports(0) == [[1, 1.0]]
    assert b"came too fast to send" in agent.sent_log(0) and agent.sent_log(0).endswith(b"the end\n")
    agent.wait("pong")
    (agent.folder(0) / "output.log").unlink()
