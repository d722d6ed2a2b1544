"""A study left alone: signals, crashes of `tune` itself, hangs and typos."""

import json
import os
import random
import signal
import subprocess
import time

import pytest
from harness import PATIENCE, TUNE, wait_until

# A second Ctrl-C that comes sooner than this may be taken for an echo of the first.
PAST_AN_ECHO = 0.05


def write_study(project, script, trials=4, rest=""):
    project.write("train.sh", script)
    head = f'command = ["sh", "train.sh"]\ntrials = {trials}\nspace.x = {{ uniform = [0, 1] }}\n'
    project.write("study.toml", head + 'args.style = "{value}"\nresources.parallel = 2\n' + rest)


def touched(project, pattern):
    return len(list(project.root.glob(pattern)))


HANGS_AFTER_THE_FIRST = """
    tune report "$1" 1
    if [ "$TUNE_TRIAL" != 0 ] && [ "$TUNE_ATTEMPT" = 1 ]; then
        trap 'touch "saved-$TUNE_TRIAL"; exit 0' TERM
        touch "hanging-$TUNE_TRIAL"
        while :; do sleep 0.1; done
    fi
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_gives_runs_their_grace_and_the_same_command_goes_on(project, number):
    write_study(project, HANGS_AFTER_THE_FIRST, trials=3)
    tune = project.start("study.toml", "--fresh")
    wait_until(lambda: touched(project, "hanging-*") == 2)
    os.killpg(tune.pid, number)
    assert tune.wait(PATIENCE) == 128 + number
    assert touched(project, "saved-*") == 2
    assert project.processes() == {}
    assert "trial 0" in tune.output()
    assert tune.output().rstrip().endswith("tune study.toml")
    assert [run["state"] for run in project.runs()] == ["completed", "waiting", "waiting"]

    project.tune("study.toml")
    assert [(run["state"], run["attempts"]) for run in project.runs()] == [("completed", 1)] + [("completed", 2)] * 2


def test_a_second_ctrl_c_kills_at_once(project):
    script = "trap 'touch warned' TERM; touch up; while :; do sleep 0.1; done"
    write_study(project, script, trials=1, rest='run.grace = "1h"')
    tune = project.start("study.toml")
    wait_until(lambda: touched(project, "up"))
    tune.send_signal(signal.SIGINT)
    wait_until(lambda: touched(project, "warned"))
    time.sleep(PAST_AN_ECHO)
    tune.send_signal(signal.SIGINT)
    assert tune.wait(PATIENCE) == 130
    assert project.processes() == {}


def test_nohup_is_respected(project):
    write_study(project, "touch up; until [ -e go ]; do sleep 0.05; done; tune report 1 1", trials=1)
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    tune = subprocess.Popen(["nohup", TUNE, "study.toml"], cwd=project.root, env=project.environment(), **quiet)
    project.started.append(tune)
    wait_until(lambda: touched(project, "up"))
    tune.send_signal(signal.SIGHUP)
    project.write("go", "")
    assert tune.wait(PATIENCE) == 0


def test_a_suspension_longer_than_every_timeout_loses_no_run(project):
    script = 'touch "up-$TUNE_TRIAL"; until [ -e go ]; do sleep 0.05; done; tune report 1 1'
    write_study(project, script, trials=2, rest="run = { timeout = 8, stall_timeout = 8 }")
    tune = project.start("study.toml")
    wait_until(lambda: touched(project, "up-*") == 2)
    os.killpg(tune.pid, signal.SIGSTOP)
    project.write("go", "")
    time.sleep(9)
    os.killpg(tune.pid, signal.SIGCONT)
    assert tune.wait(PATIENCE) == 0
    assert [(run["state"], run["attempts"]) for run in project.runs()] == [("completed", 1)] * 2


def pids(project, part):
    return [pid for pid, command in project.processes().items() if part in command]


def outcomes(project):
    return [(run["state"], run["attempts"]) for run in project.runs()]


def test_runs_that_end_while_tune_is_suspended_stay_completed_when_it_wakes_to_a_sigterm(project):
    write_study(project, 'touch "up-$TUNE_TRIAL"; until [ -e go ]; do sleep 0.05; done; tune report 1 1', trials=2)
    tune = project.start("study.toml")
    wait_until(lambda: touched(project, "up-*") == 2)
    tune.send_signal(signal.SIGSTOP)
    project.write("go", "")
    wait_until(lambda: not pids(project, "train.sh"))
    tune.send_signal(signal.SIGTERM)
    tune.send_signal(signal.SIGCONT)
    tune.wait(PATIENCE)
    assert outcomes(project) == [("completed", 1)] * 2


@pytest.mark.parametrize("limits", ["timeout = 4, stall_timeout = 4", None])
def test_a_timeout_or_ctrl_c_while_a_leftover_is_being_ended_does_not_undo_a_completed_run(project, limits):
    project.write("helper.sh", "trap 'touch warned' TERM; touch up; until [ -e go ]; do sleep 0.05; done")
    script = "sh helper.sh & until [ -e up ]; do sleep 0.02; done; tune report 1 1"
    write_study(project, script, trials=1, rest=f'run = {{ grace = "1h", {limits or "retries = 0"} }}')
    tune = project.start("study.toml")
    wait_until(lambda: touched(project, "warned"))
    if limits:
        time.sleep(4)
    else:
        tune.send_signal(signal.SIGINT)
    time.sleep(0.3)
    project.write("go", "")
    tune.wait(PATIENCE)
    assert outcomes(project) == [("completed", 1)]


@pytest.mark.parametrize("role", ["__agent", "__supervisor"])
def test_ctrl_c_ends_a_run_whose_agent_or_supervisor_is_suspended(project, role):
    script = "trap 'touch warned' TERM; touch up; while :; do sleep 0.1; done"
    write_study(project, script, trials=1, rest='run.grace = "1h"')
    tune = project.start("study.toml")
    for awaited in ("up", "warned"):
        wait_until(lambda awaited=awaited: touched(project, awaited))
        for pid in pids(project, role):
            os.kill(pid, signal.SIGSTOP)
        time.sleep(PAST_AN_ECHO)
        tune.send_signal(signal.SIGINT)
    assert tune.wait(PATIENCE) == 130
    assert project.processes() == {}


def test_a_reader_that_goes_away_changes_nothing(project):
    write_study(project, 'tune report "$1" 1', trials=20)
    line = f'set -o pipefail; "{TUNE}" study.toml 2>&1 | head -n 1'
    subprocess.run(["bash", "-c", line], cwd=project.root, env=project.environment(), check=True, timeout=PATIENCE)
    assert [trial["state"] for trial in project.export()["trials"]] == ["completed"] * 20


def test_a_reader_that_never_reads_does_not_hold_up_the_study(project):
    project.write("study.toml", f'command = "true"\nmode = "grid"\nspace.{"x" * 99} = {{ int = [1, 1500] }}')
    tune = subprocess.Popen([TUNE, "study.toml"], cwd=project.root, env=project.environment(), stderr=subprocess.PIPE)
    project.started.append(tune)
    journal = project.root / "study.tune/journal.jsonl"
    wait_until(lambda: journal.exists() and b'"closed"' in journal.read_bytes()[-100:])
    assert b"1500 completed" in tune.communicate(timeout=PATIENCE)[1]


def test_sigkill_at_random_moments_loses_no_result_and_leaves_no_process(project):
    script = 'setsid sleep 600 & for step in 1 2 3 4; do tune report "$1" $step || exit 0; sleep 0.02; done'
    pruner = 'pruner = { kind = "asha", min_step = 1, max_step = 4, reduction_factor = 2 }'
    write_study(project, script, trials=60, rest=pruner)
    journal = project.root / "study.tune/journal.jsonl"
    moments, ended, verdicts = random.Random(0), {}, {}
    for _ in range(25):
        size = journal.stat().st_size if journal.exists() else 0
        goal = size + moments.randrange(1, 4000)
        tune = project.start("study.toml")
        wait_until(lambda: tune.poll() is not None or (journal.exists() and journal.stat().st_size >= goal))  # noqa: B023
        tune.kill()
        tune.wait()
        for trial in project.export()["trials"]:
            assert trial["state"] != "running"
            if trial["state"] != "waiting":
                result = (trial["params"], trial["state"], trial["score"], trial["runs"][0]["reports"])
                assert ended.setdefault(trial["id"], result) == result
            for run in trial["runs"]:
                earlier = verdicts.get(run["id"], [])
                assert run["verdicts"][: len(earlier)] == earlier
                verdicts[run["id"]] = run["verdicts"]
    wait_until(lambda: not project.processes(), "the runs to go")

    project.tune("study.toml")
    trials = project.export()["trials"]
    assert len({trial["params"]["x"] for trial in trials}) == len(trials) == 60
    assert {trial["state"] for trial in trials} == {"completed", "pruned"}
    assert any(trial["runs"][0]["attempts"] > 1 for trial in trials)
    assert all((trials[number]["state"], trials[number]["score"]) == result[1:3] for number, result in ended.items())


@pytest.mark.parametrize(
    ("rule", "script", "reason", "said"),
    [
        ("timeout = 1", "trap 'exit 0' TERM; while tune report 1 1; do sleep 0.1; done", "timeout", "after 1s"),
        ("stall_timeout = 1", "tune report 1 1; sleep 600", "stalled", "no report for 1s"),
        ("retries = 0", "tune report 99 1; echo last words; exit 7", "exit_code", "last words"),
        ("retries = 0", "kill -SEGV $$", "signal", "SIGSEGV"),
        ("retries = 0", "echo 'torch.OutOfMemoryError: CUDA out of memory.'; exit 1", "out_of_memory", "CUDA"),
        ("retries = 0", "true", "no_report", "never called `report`"),
        ("retries = 0", "tune report nan 1", "diverged", "diverged"),
    ],
)
def test_a_failure_is_named_with_its_log_and_command(project, rule, script, reason, said):
    write_study(project, script, trials=1, rest=f"run.{rule}")
    done = project.tune("study.toml", status=1)
    assert [(run["state"], run["reason"]) for run in project.runs()] == [("failed", reason)]
    assert project.export()["best"] is None
    for part in (said, "study.tune/runs/trial-0-seed-0/output.log", "sh train.sh 0."):
        assert part in done.stdout


def test_a_typo_aborts_early_and_costs_nothing(project):
    write_study(project, "tune reprot 1 1", trials=30)
    told = project.tune("study.toml", status=1).stderr
    assert "abort_after" in told
    assert "reprot" in told
    assert len(project.runs()) in (5, 6)

    project.write("train.sh", "tune report 1 1")
    project.tune("study.toml")
    assert [trial["state"] for trial in project.export()["trials"]] == ["completed"] * 30


def test_retries_come_first_and_retry_failed_later(project):
    write_study(
        project, '[ "$TUNE_ATTEMPT" -gt $((TUNE_TRIAL * 2)) ] && tune report 1 1', trials=2, rest="run.retries = 1"
    )
    for flags, second in [([], ("failed", 2)), ([], ("failed", 2)), (["--retry-failed"], ("completed", 3))]:
        project.tune("study.toml", *flags)
        assert [(run["state"], run["attempts"]) for run in project.runs()] == [("completed", 1), second]


def test_control_characters_never_reach_the_display(project):
    project.write("train.sh", r"printf '\033[2J\033]0;title\007\rboom\010\n'; exit 1")
    project.write(
        "study.toml", f'command = "sh train.sh"\nmode = "grid"\nspace.x = {json.dumps([chr(27) + "[31m", chr(7)])}'
    )
    done = project.tune("study.toml", status=1)
    assert "boom" in done.stdout
    assert all(letter.isprintable() or letter == "\n" for letter in done.stdout + done.stderr)
