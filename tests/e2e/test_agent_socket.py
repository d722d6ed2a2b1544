"""The run protocol against a real agent: well-behaved clients, and the others."""

import json
import resource
import socket

import pytest
from coordinator import Agent, attempt, python, resources, shell
from harness import PATIENCE, wait_until


class Link:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(path)
        self.socket.settimeout(PATIENCE)
        self.replies = self.socket.makefile()

    def send(self, text):
        self.socket.sendall(text.encode())
        return self

    def reply(self):
        return json.loads(self.replies.readline())

    def close(self):
        self.replies.close()
        self.socket.close()


def report(step, **more):
    return json.dumps({"type": "report", "reward": 1.0, "step": step, **more}) + "\n"


@pytest.fixture
def agent(project):
    return Agent(project).setup()


def open_run(agent, next_check=None):
    """Starts a run for the test to speak for, and returns its socket's path."""
    agent.start(0, shell("echo $TUNE_SOCKET; exec sleep 9999"), next_check=next_check)
    return wait_until(lambda: agent.log(0)).strip()


def end_run(agent):
    agent.send({"kill": attempt(0)})
    agent.ended(0)
    return [step for step, *_ in agent.reports(0)]


def test_only_a_report_at_the_next_check_waits_and_later_ones_wait_behind_it(agent):
    link = Link(open_run(agent, next_check=10))
    assert link.send(report(1)).reply() == {"decision": "continue", "step": 1, "next_check": 10}
    assert not agent.wait("reports")["asks"]
    link.send(report(12) + report(13) + report(20) + report(21))
    agent.asked(0, 12)
    agent.send("ping")
    agent.wait("pong")
    assert len(agent.reports(0)) == 2
    agent.answer(0, "continue", 20)
    agent.asked(0, 20)
    agent.answer(0, "prune")
    assert [link.reply()["decision"] for _ in range(4)] == ["continue", "continue", "prune", "prune"]
    assert Link(link.socket.getpeername()).send(report(22)).reply() == {"decision": "prune", "step": 22}
    assert end_run(agent) == [1, 12, 13, 20]


def test_garbage_half_a_line_and_an_endless_one_are_errors_to_that_run_alone(agent):
    path = open_run(agent)
    half, endless = Link(path).send('{"type": "rep'), Link(path)
    assert "at most 262144 bytes" in endless.send("x" * 5_000_000).reply()["error"]
    assert endless.send("x\n\n" + report(1)).reply()["step"] == 1
    endless.socket.sendall(b"\xff\x00\n")
    assert "JSON" in endless.reply()["error"]
    assert agent.run(1, ["tune", "report", "1", "1"])["exit"] == {"code": 0}
    Link(path).send(report(2).strip()).close()
    endless.send(report(3, reward="high", reply=False) * 1000)
    assert end_run(agent) == [1, 2]
    assert "`reward` must be a number" in agent.log(0) and len(agent.log(0).splitlines()) < 30
    assert "JSON" in half.reply()["error"]


def test_a_client_that_never_reads_is_not_held_up(agent):
    padded = 2**62
    Link(open_run(agent, next_check=padded * 2 - 1)).send("".join(report(padded + step) for step in range(110_000)))
    assert end_run(agent) == [padded + step for step in range(110_000)]


def test_a_client_that_reads_late_gets_every_reply(agent):
    link = Link(open_run(agent)).send("".join(map(report, range(10_000))))
    link.socket.shutdown(socket.SHUT_WR)
    assert [json.loads(line)["step"] for line in link.replies] == list(range(10_000))


def test_connections_past_the_limit_are_refused(agent):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 4096), hard))
    path = open_run(agent)
    links = [Link(path) for _ in range(1025)]
    assert "at most 1024 connections" in links.pop().reply()["error"]
    assert links[-1].send(report(1)).reply()["step"] == 1
    for link in links:
        link.close()
    for step in range(2, 2000):
        Link(path).send(report(step, reply=False)).close()
    assert sorted(end_run(agent)) == list(range(1, 2000))


def test_every_line_is_read_before_the_end_even_behind_a_slow_verdict(project, agent):
    script = """
import os, socket
for step in range(50):
    link = socket.socket(socket.AF_UNIX)
    link.connect(os.environ["TUNE_SOCKET"])
    link.sendall(b'{"type": "report", "reward": 1, "step": %d}\\n' % step)
link.sendall(b'{"type": "finish", "reward": NaN}')
os._exit(0)
"""
    agent.start(0, python(script), next_check=0)
    agent.asked(0, 0)
    wait_until(lambda: not any("socket" in line for line in project.processes().values()))
    agent.answer(0, "continue")
    agent.ended(0)
    assert [step for step, _ in agent.reports(0)] == list(range(50))
    assert [kind for kind, _ in agent.messages[-2:]] == ["finish", "ended"] and agent.wait("finish")[1] == "nan"


def test_256_runs_report_at_once(project):
    agent = Agent(project).setup(resources=resources(parallel=256))
    for run in range(256):
        agent.start(run, shell("echo $TUNE_SOCKET; exec sleep 9999"))
    links = [Link(wait_until(lambda run=run: agent.log(run)).strip()) for run in range(256)]
    agent.reading.clear()
    for link in links:
        link.send("".join(report(step, reply=False) for step in range(99)) + report(99))
    agent.reading.set()
    assert [link.reply()["step"] for link in links] == [99] * 256
    wait_until(lambda: sum(len(batch["reports"]) for batch in agent.all("reports")) == 256 * 100)
    assert agent.close() == 0


def test_tune_report_takes_any_number_and_does_nothing_outside_a_run(project, agent):
    agent.run(0, shell("tune report -1.5 1; tune report -1e-3 2e0; tune report nan 3; tune report -inf 4"))
    assert agent.reports(0) == [[1, -1.5], [2, -0.001], [3, "nan"], [4, "-inf"]]
    outside = project.tune("report", "1", "2", env={"TUNE_SOCKET": None})
    assert outside.stdout + outside.stderr == ""
    assert "cannot reach" in project.tune("report", "1", "2", status=1, env={"TUNE_SOCKET": "gone"}).stderr
    assert "must be a number" in project.tune("report", "high", "2", status=2).stderr
    assert "non-negative number" in project.tune("report", "1", "-2", status=2).stderr
