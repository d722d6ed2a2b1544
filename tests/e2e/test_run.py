"""`tune STUDY` as it is seen: its plan, its dry run, its limits, its confirmation and its display."""

import shlex
import shutil
import subprocess

import pytest
from harness import TUNE, require, wait_until

CURVE = 'for step in 1 2 3 4 5 6 7 8 9; do tune report "$1" $step || exit 0; done'
SEARCH = """
    command = ["sh", "train.sh"]
    trials = 12
    study_seed = 3
    seeds = { count = 1, name = "" }
    space.x = { uniform = [0, 1] }
    args.style = "{value}"
    pruner = { kind = "hyperband", min_step = 1, max_step = 9 }
"""


@pytest.fixture(autouse=True)
def search(project):
    project.write("train.sh", CURVE)
    project.write("study.toml", SEARCH)


def test_a_log_has_the_plan_and_a_plain_line_for_each_trial(project):
    done = project.tune("study.toml")
    assert "bracket 0,  53% of trials: rungs at 1, 3" in done.stderr
    words = [line.split()[0] for line in done.stderr.splitlines()]
    assert sum(word in ("Pruned", "Completed", "Best") for word in words) == 12
    assert "Pruned" in words
    assert "\x1b" not in done.stderr + done.stdout


@pytest.mark.parametrize(("direction", "pick"), [("maximize", max), ("minimize", min)])
def test_the_best_is_the_best_that_completed(project, direction, pick):
    project.tune("study.toml", "--set", f"direction={direction}")
    study = project.export()
    assert study["trials"][study["best"]]["score"] == pick(trial["params"]["x"] for trial in study["trials"])


def test_a_dry_run_prints_the_first_commands_and_writes_nothing(project):
    project.write(
        "study.toml", SEARCH + "    resources.parallel = 1\n    sampler.kind = 'random'\n    start = [{ x = 0.5 }]"
    )
    done = project.tune("study.toml", "--dry-run")
    assert sorted(path.name for path in project.root.iterdir()) == ["study.toml", "train.sh"]
    assert "rungs at" in done.stderr
    assert "1 CPU slot" in done.stderr
    project.tune("study.toml")
    commands = [shlex.split(line) for line in done.stdout.splitlines()]
    assert commands == [run["command"] for run in project.runs()[:10]]
    assert commands[0][-1] == "0.5"


def test_a_shuffled_grid_runs_as_its_dry_run_says(project):
    project.write(
        "sub folder/grid.toml",
        """
        command = ["sh", "-c", "echo $GROUP {a} {tune.trial} {tune.seed} >> order"]
        mode = "grid"
        study_seed = 1
        space.a = [1, 2, 3, 4]
        args.style = "none"
        seeds.count = 3
        grid.shuffle = true
        env.GROUP = "g {a}"
        resources.parallel = 1
        """,
    )
    order = project.root / "sub folder/order"
    subprocess.run(project.tune("sub folder/grid.toml", "--dry-run").stdout, shell=True, check=True)
    pasted = order.read_text().splitlines()
    order.unlink()
    project.tune("sub folder/grid.toml")
    assert order.read_text().splitlines() == pasted != sorted(pasted)
    assert len(set(pasted)) == 12


def test_a_huge_grid_starts_at_once(project):
    axes = "\n".join(f"space.{name} = {{ int = [1, 100] }}" for name in "abc")
    project.write("grid.toml", f'command = "true"\nmode = "grid"\n{axes}')
    line = f'set -o pipefail; ulimit -v 2000000; "{TUNE}" grid.toml --dry-run | head -n 2'
    head = subprocess.run(["bash", "-c", line], cwd=project.root, capture_output=True, text=True, check=True)
    assert head.stdout == "true --a=1 --b=1 --c=1\ntrue --a=1 --b=1 --c=2\n"
    project.tune("grid.toml", "--set", "time_limit=2")
    assert 0 < len(project.runs("grid.toml")) < 100_000


def test_the_target_ends_the_search(project):
    assert "`target` was reached" in project.tune("study.toml", "--set", "trials=500", "--set", "target=0.8").stderr
    assert len(project.runs()) < 100


def test_the_time_limit_interrupts_runs_without_blame(project):
    project.write("train.sh", "sleep 600")
    assert "`time_limit` was reached" in project.tune("study.toml", "--set", "time_limit=1", status=1).stderr
    assert {run["state"] for run in project.runs()} == {"waiting"}
    assert project.processes() == {}


@pytest.mark.parametrize("afterwards", [False, True])
def test_confirmation_unseats_a_lucky_seed(project, afterwards):
    project.write(
        "train.sh", 'if [ "$TUNE_SEED" = 0 ]; then tune report 99 1; else tune report "$1.$((TUNE_SEED % 7))" 1; fi'
    )
    starts = "start = [{ x = 1 }, { x = 5 }, { x = 3 }]"
    table = "" if afterwards else "confirm = { top = 2, seeds = 4 }"
    head = 'command = "sh train.sh"\ntrials = 9\nspace.x = { int = [1, 5] }\nargs.style = "{value}"'
    project.write("study.toml", f"{head}\n{starts}\n{table}")
    done = project.tune("study.toml", "--set", "trials=3")
    if afterwards:
        assert project.export()["best"] == 0
        done = project.tune("confirm", "study.toml", "--top", 2, "--seeds", 4)
    study = project.export()
    assert study["best"] == 1
    assert [trial["confirmed"] and trial["confirmed"]["n"] for trial in study["trials"]] == [4, 4, None]
    assert study["trials"][0]["score"] == 99
    confirmations = [run for run in study["trials"][1]["runs"] if run["purpose"] == "confirm"]
    assert all(run["command"][-1] == str(run["seed"]) and run["seed"] > 2 for run in confirmations)
    assert "unseen seeds" in done.stdout


def test_a_terminal_has_a_live_area_that_is_gone_at_the_end(project, tmp_path):
    require(shutil.which("tmux"), "needs tmux")
    project.write("train.sh", f'[ "$TUNE_TRIAL" = 11 ] && until [ -e go ]; do sleep 0.05; done\n{CURVE}')
    tmux = ["tmux", "-f", "/dev/null", "-S", str(tmp_path / "tmux")]
    command = f"{shlex.quote(TUNE)} study.toml; echo status $?; read line"
    subprocess.run(
        [*tmux, "new", "-d", "-x", "80", "-y", "60", command], cwd=project.root, env=project.environment(), check=True
    )

    def screen():
        return subprocess.check_output([*tmux, "capture-pane", "-p", "-S", "-"], text=True)

    try:
        wait_until(lambda: "11/12  1 running" in screen().rstrip().splitlines()[-1:][0] if screen().strip() else False)
        assert screen().count("Running") == 1
        project.write("go", "")
        wait_until(lambda: "status 0" in screen())
        assert "Running" not in screen()
        assert "Finished" in screen()
    finally:
        subprocess.run([*tmux, "kill-server"], check=False)
