"""`status`, `best`, `show` and `logs`, and what a study prints when it ends."""

import json
import statistics
import subprocess
import unicodedata

import pytest
from harness import PATIENCE, TUNE, Project, wait_until

# Trial 0 completes, 1 is pruned, 2 crashes and 3 wins.
TRAIN = """
import os, sys
from tune_client import params, report, run_dir, seed
x = params()["x"]
print("hello", x, seed(), os.environ["GREETING"], os.path.basename(os.getcwd()), *sys.argv[1:])
(run_dir() / "model").write_text(os.environ.get("WHO", "tune"))
if x == 3:
    sys.exit("\\x1b[2Jbad \\x07corner")
for step in range(1, 10):
    report(x * step, step)
"""
STUDY = """
command = "python3 ../train.py"
trials = 4
seeds = { count = 1, distinct = true, name = "" }
start = [{ x = 5 }, { x = 1 }, { x = 3 }, { x = 9 }]
[space]
x = { int = [0, 9] }
note = "漢字 it's \\u001b[31m$HOME"
out = "{tune.dir}/out"
[pruner]
kind = "asha"
min_step = 3
max_step = 9
[resources]
parallel = 1
[run]
workdir = "work dir"
[env]
GREETING = "good day"
"""


@pytest.fixture(scope="module")
def ended(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("ended") / "my project")
    project.write("train.py", TRAIN)
    project.write("work dir/.keep", "")
    project.write("study.toml", STUDY)
    project.summary = project.tune("study.toml").stdout
    return project


def commands(output):
    return [line for line in output.splitlines() if line.lstrip().startswith("cd ")]


def paste(project, line):
    environment = project.environment({"WHO": "user", "PYTHONPATH": None})
    return subprocess.run(["sh", "-c", line], cwd="/", env=environment, capture_output=True, text=True)


def test_the_summary_names_the_best_trial_and_each_failure(ended):
    assert "Best: trial 3, score 81" in ended.summary
    assert "exit code 1: trial 2" in ended.summary
    assert "| bad \\u{7}corner" in ended.summary
    assert "Log: study.tune/runs/trial-2-seed-2/output.log" in ended.summary


def test_pasted_commands_work_anywhere_and_leave_the_stored_run_alone(ended):
    failed, best = (paste(ended, line) for line in commands(ended.summary + ended.tune("best").stdout))
    assert failed.returncode == 1 and "corner" in failed.stderr
    assert best.returncode == 0, best.stderr
    assert best.stdout.startswith("hello 9 3 good day work dir --x=9 --note=漢字 it's \x1b[31m$HOME --out=")
    assert best.stdout.endswith("/study.tune/reruns/trial-3-seed-3/out\n")
    assert (ended.root / "study.tune/runs/trial-3-seed-3/model").read_text() == "tune"
    assert (ended.root / "study.tune/reruns/trial-3-seed-3/model").read_text() == "user"


def test_best_lists_only_completed_trials(ended):
    best = json.loads(ended.tune("best", "study.tune", "--json").stdout)
    assert [(trial["id"], trial["rank"], trial["score"]) for trial in best["trials"]] == [(3, 1, 81), (0, 2, 45)]
    assert len(commands(ended.tune("best", "study.toml").stdout)) == 1
    assert len(commands(ended.tune("best", "study.toml", "--top", 9).stdout)) == 2


def test_show_explains_a_verdict(ended):
    assert "pruned at step 3: rank 2 of 2, cutoff 15" in ended.tune("show", "study.toml", 1).stdout
    assert json.loads(ended.tune("show", "study.toml", "#3", "--json").stdout) == ended.export()["trials"][3]
    assert "the trials are 0 to 3" in ended.tune("show", "study.toml", 4, status=2).stderr
    assert "its seeds are 1" in ended.tune("logs", "study.toml", 1, "--seed", 8, status=2).stderr


@pytest.mark.parametrize("command", [["status"], ["best"], ["show", 2], ["show", 3]])
def test_output_fits_and_only_logs_hold_control_characters(ended, command):
    output = ended.tune(command[0], "study.toml", *command[1:], env={"COLUMNS": "40"}).stdout
    assert not [letter for letter in output if unicodedata.category(letter) == "Cc" and letter != "\n"]
    for line in output.splitlines():
        width = sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line)
        assert width <= 40 or "study.tune" in line, line
    assert "\x1b[2Jbad \x07corner" in ended.tune("logs", "study.toml", 2).stdout


def test_a_terminal_gets_colour_unless_no_color_is_set(ended):
    def shown(no_color):
        spawn = "import pty, sys; pty.spawn(sys.argv[1:])"
        environment = ended.environment({"TERM": "xterm", "NO_COLOR": no_color, "CLICOLOR": None})
        command = ["python3", "-c", spawn, TUNE, "status", "study.toml"]
        return subprocess.check_output(command, cwd=ended.root, env=environment, stdin=subprocess.DEVNULL)

    assert b"\x1b[" in shown(None)
    assert b"\x1b" not in shown("1")


@pytest.mark.parametrize("words", ["export study.toml", "export study.toml --format csv", "logs study.toml 0"])
def test_a_closed_pipe_is_a_quiet_exit(ended, words):
    reader = subprocess.Popen(["true"], stdin=subprocess.PIPE)
    reader.wait()
    done = subprocess.run([TUNE, *words.split()], cwd=ended.root, stdout=reader.stdin, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")


def test_bash_reads_the_completions(project):
    script = project.tune("completions", "bash").stdout
    ask = 'COMP_WORDS=(tune sta); COMP_CWORD=1; _tune tune sta tune; echo "${COMPREPLY[@]}"'
    assert subprocess.check_output(["bash"], input=script + ask, text=True) == "status\n"


def test_best_exits_with_1_when_nothing_completed(project):
    project.write("study.toml", 'command = "false"\ntrials = 1\n[space]\nx = { uniform = [0, 1] }')
    assert "has not been started" in project.tune("best", "study.toml", status=1).stderr
    assert "No trial completed" in project.tune("study.toml", status=1).stdout
    assert "No trial completed" in project.tune("best", "study.toml", status=1).stdout
    assert json.loads(project.tune("best", "study.toml", "--json", status=1).stdout)["best"] is None


def test_a_grid_ends_with_means_and_failed_seeds(project):
    script = "[ {x}$TUNE_SEED != 22 ] && tune report $(({x} * 10 + TUNE_SEED * TUNE_SEED)) 1"
    project.write(
        "study.toml",
        f'command = "{script}"\nshell = true\nmode = "grid"\nargs.style = "none"\nspace.x = [1, 2]\nseeds.count = 3',
    )
    output = project.tune("study.toml", status=1).stdout
    rows = [line.split() for line in output.splitlines()]
    assert ["trial", "mean", "std", "seeds", "failed", "state", "x"] in rows
    assert ["0", "11.67", f"{statistics.stdev([10, 11, 14]):.3f}", "3", "0", "completed", "1"] in rows
    assert ["1", "20.50", "0.707", "2", "1", "failed", "2"] in rows
    assert paste(project, commands(output)[-1]).returncode == 0
    assert "This is seed 2" in project.tune("logs", "study.toml", 1).stderr


def test_a_script_that_ignores_its_seed_is_called_out(project):
    study = 'command = "tune report {x} 1"\ntrials = 2\nargs.style = "none"\nspace.x = { uniform = [1, 2] }\n'
    project.write("study.toml", study + "[confirm]\ntop = 2\nseeds = 2")
    output = project.tune("study.toml").stdout
    assert "Confirmation on unseen seeds" in output
    assert "different seeds gave identical curves in trials 0 and 1" in output


def test_a_live_study_is_watched_and_followed_through_a_retry(project):
    project.write(
        "train.sh",
        """
        echo "start $TUNE_ATTEMPT"
        tune report 4.5 70
        until [ -e go ]; do sleep 0.05; done
        echo "end $TUNE_ATTEMPT"
        [ "$TUNE_ATTEMPT" = 3 ]
        """,
    )
    project.write("study.toml", 'command = "sh train.sh"\ntrials = 1\nspace.x = { uniform = [0, 1] }\nrun.retries = 2')
    owner = project.start("study.toml")
    wait_until(lambda: project.tune("status", "study.toml", status=None).returncode == 0)
    watcher = project.start("status", "study.toml", "--watch", "--json")
    wait_until(lambda: '"reward":4.5' in watcher.output())
    status = json.loads(project.tune("status", "study.toml", "--json").stdout)
    assert (status["state"], status["owner"]["pid"], status["slots"][0]["step"]) == ("running", owner.pid, 70)
    assert "1 slot in use" in project.tune("status", "study.toml").stdout
    follower = project.start("logs", "study.toml", 0, "--follow")
    wait_until(lambda: "start 1" in follower.output())
    project.write("go", "")
    assert [process.wait(PATIENCE) for process in (owner, follower, watcher)] == [0, 0, 0]
    lines = [line for line in follower.output().splitlines() if line.startswith(("start", "end"))]
    assert lines == [f"{word} {attempt}" for attempt in (1, 2, 3) for word in ("start", "end")]
    assert json.loads(watcher.output().splitlines()[-1])["state"] == "done"
    assert project.tune("logs", "study.toml", 0, "--attempt", 2).stdout.startswith("start 2\n")
