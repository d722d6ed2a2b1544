"""A run's score is that of its whole log, whoever was there to hear its reports."""

import os
import random
import signal
import sys

import pytest
from clusters import ssh_hosts
from harness import PATIENCE, wait_until
from shell_studies import GRID, best, run, study, warnings

# Each way to report: its `[metric]` keys, and a shell function that reports the reward $1 at the step $2.
WAYS = {
    "socket": ("", 'say() { tune report "$1" "$2"; }'),
    "client": ("", f'say() {{ {sys.executable} -S -c "from tune_client import report; report($1, $2)"; }}'),
    "pattern": (r"metric.pattern = 'step (?<step>\d+) r (?<reward>\S+)'", 'say() { echo "step $2 r $1"; }'),
    "file": (
        "metric = { file = 'm.csv', reward = 'r', step = 'step' }",
        'say() { [ -s "$TUNE_DIR/m.csv" ] || echo step,r >"$TUNE_DIR/m.csv"; echo "$2,$1" >>"$TUNE_DIR/m.csv"; }',
    ),
}
FILE = GRID + "space.x = [1]\nmetric = { file = 'm.csv', reward = 'r', step = 'step' }"
STORED = 'stored() { until grep -qs "^.$1," "$TUNE_DIR"/../../curves/*; do sleep 0.05; done; }; cd "$TUNE_DIR"\n'


def resuming_study(project, way, script, keys="space.x = [1]"):
    metric, say = WAYS[way]
    project.write("train.sh", f"{say}\n{script}")
    project.write("study.toml", f"command = 'sh train.sh'\n{GRID}run.checkpoints = true\n{metric}\n{keys}\n")


def curve(each):
    return [report[:2] for report in each["reports"]]


def kill(project, tune, with_agent):
    agents = [pid for pid, command in project.processes().items() if "__agent" in command and with_agent]
    for pid in agents:
        os.kill(pid, signal.SIGKILL)
    tune.kill()
    tune.wait()


def kill_once_ready_and_go_on(project, with_agent):
    tune = project.start("study.toml")
    wait_until((project.root / "ready").exists)
    wait_until(lambda: "attempt_started" in (project.root / "study.tune/journal.jsonl").read_text())
    kill(project, tune, with_agent)
    wait_until(lambda: not project.processes(), "the run to go")
    project.tune("study.toml")


@pytest.mark.parametrize("with_agent", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_what_a_script_logs_as_it_stops_counts_after_a_sigkill(project, way, with_agent):
    script = """
        [ -e "$TUNE_DIR/saved" ] && exit 0
        trap 'say 3 3; touch "$TUNE_DIR/saved"; exit' TERM
        say 1 1; say 2 2; touch ready
        while :; do sleep 0.1; done
    """
    resuming_study(project, way, script)
    kill_once_ready_and_go_on(project, with_agent)
    [only] = project.runs()
    assert (only["attempts"], only["score"], curve(only)) == (2, 3, [[1, 1], [2, 2], [3, 3]])


def test_a_final_score_that_nobody_heard_counts(project):
    script = f"""
        [ -e "$TUNE_DIR/saved" ] && exit 0
        trap '{sys.executable} -c "import tune_client; tune_client.finish(42)"; touch "$TUNE_DIR/saved"; exit' TERM
        say 1 1; touch ready
        while :; do sleep 0.1; done
    """
    resuming_study(project, "socket", script)
    kill_once_ready_and_go_on(project, with_agent=False)
    assert [(each["attempts"], each["score"]) for each in project.runs()] == [(2, 42)]


# It saves a step after it has reported it, and ends that step when it is told to stop.
STEPS = """
    trap 'stopped=1' TERM
    step=$(cat "$TUNE_DIR/saved" 2>/dev/null)
    while [ "${step:=0}" -lt 6 ] && [ -z "$stopped" ]; do
        step=$((step + 1))
        sleep 0.03
        until (trap '' TERM; say "$TUNE_TRIAL.$step" $step); do :; done
        echo $step >"$TUNE_DIR/saved"
    done
"""


def assert_whole_logs(project, name="study.toml"):
    runs = project.runs(name)
    for trial, each in enumerate(runs):
        assert curve(each) == [[step, float(f"{trial}.{step}")] for step in range(1, 7)]
        assert (each["state"], each["score"]) == ("completed", float(f"{trial}.6"))
    assert any(each["attempts"] > 1 for each in runs)


@pytest.mark.parametrize("way", ["socket", "pattern", "file"])
def test_sigkill_at_random_moments_leaves_each_score_that_of_the_whole_log(project, way):
    resuming_study(project, way, STEPS, f"space.x = {list(range(8))}\nresources.parallel = 2")
    moments = random.Random(0)

    def progress():
        return sum(int(path.read_text() or 0) for path in project.root.glob("study.tune/runs/*/saved"))

    while (goal := progress() + moments.randrange(1, 9)) < 44:
        tune = project.start("study.toml")
        wait_until(lambda: tune.poll() is not None or progress() >= goal)  # noqa: B023
        kill(project, tune, with_agent=way != "socket" and moments.random() < 0.5)
        wait_until(lambda: not project.processes(), "the runs to go")
    project.tune("study.toml")
    assert_whole_logs(project)


@pytest.mark.remote
def test_reports_outlive_a_cut_link(project):
    """Three studies, one for each way, have runs that are cut off at random steps and end by themselves."""
    moments, tunes = random.Random(1), {}
    gate = '[ $step != "$CUT" ] || { touch "$TUNE_DIR/waits"; until [ -e cut ]; do sleep 0.1; done; }\n'
    with ssh_hosts() as hosts:
        home = hosts.home("h1")
        for way in ["socket", "pattern", "file"]:
            cuts = moments.sample(range(1, 6), 2)
            (home / f"{way}.sh").write_text(WAYS[way][1] + STEPS.replace("    done\n", gate + "done\n"))
            keys = f"command = 'sh {way}.sh'\n{GRID}run.checkpoints = true\nspace.x = {cuts}\nenv.CUT = '{{x}}'\n"
            keys += f"resources = {{ gpus = 'none', parallel = 2 }}\n{WAYS[way][0]}\n"
            project.write(f"{way}.toml", keys + hosts.table(["h1"], 'workdir = "~"'))
            tunes[way] = project.start(f"{way}.toml")
        wait_until(lambda: len(list(home.glob("*.tune/runs/*/waits"))) == 6, "every run to reach its step")
        hosts.run("ip", "link", "set", "to-h1", "down")
        (home / "cut").touch()
        wait_until(lambda: not hosts.leftovers(), "the leases to end")
        wait_until(lambda: all("no answer" in tune.output() for tune in tunes.values()), "the host to be given up")
        hosts.run("ip", "link", "set", "to-h1", "up")
        for way, tune in tunes.items():
            assert tune.wait(PATIENCE) == 0, tune.output()
            assert_whole_logs(project, f"{way}.toml")


@pytest.mark.parametrize(
    "ending",
    [
        "echo 2,9 >>m.csv; mv m.csv final.csv",
        "echo 2,9 >>m.csv; gzip m.csv",
        r"echo 2,5 >>m.csv; mv m.csv m.1; printf 'step,r\n3,9\n' >m.csv",
        "echo 2,5 >>m.csv; gzip m.csv; echo 3,9 >m.csv",
    ],
)
def test_a_log_that_is_moved_packed_or_rotated_is_read_to_its_end(project, ending):
    study(project, STORED + rf"printf 'step,r\n1,1\n' >m.csv; stored 1; {ending}", FILE)
    run(project)
    expected = [[1, 1], [2, 5], [3, 9]] if "2,5" in ending else [[1, 1], [2, 9]]
    assert (curve(project.runs()[0]), warnings(project)) == (expected, "")


def test_a_log_of_only_the_latest_rows_gives_each_once_without_a_step(project):
    script = "for n in 1 2 3 4 5 6; do (echo r; seq $n | tail -n 3) >m.csv; stored $n; done"
    study(project, STORED + script, GRID + "space.x = [1]\nmetric = { file = 'm.csv', reward = 'r' }")
    run(project)
    assert (curve(project.runs()[0]), warnings(project)) == ([[n, n] for n in range(1, 7)], "")


@pytest.mark.parametrize(
    ("glob", "step", "expected"),
    [
        ("**/trainer_state.json", ", step = 'step'", [[10, 0.5], [20, 0.25]]),
        ("eval_results.json", "", [[1, 0.25]]),
    ],
)
def test_an_indented_json_document_is_a_log(project, glob, step, expected):
    project.write(
        "save.py",
        """
        import json, os, pathlib
        os.chdir(os.environ["TUNE_DIR"])
        history = []
        for step, loss in [(10, 0.5), (20, 0.25)]:
            history += [{"loss": 9, "step": step}, {"eval_loss": loss, "step": step}]
            os.mkdir(f"checkpoint-{step}")
            state = json.dumps({"best_metric": None, "log_history": history}, indent=2)
            pathlib.Path(f"checkpoint-{step}/trainer_state.json").write_text(state + "\\n")
        pathlib.Path("eval_results.json").write_text(json.dumps({"epoch": 2.0, "eval_loss": loss}, indent=4))
        """,
    )
    keys = f"direction = 'minimize'\nspace.x = [1]\nmetric = {{ file = '{glob}', reward = 'eval_loss'{step} }}"
    study(project, f"{sys.executable} save.py", GRID + keys)
    run(project)
    assert (curve(project.runs()[0]), warnings(project)) == (expected, "")


def test_require_takes_the_latest_value_of_a_column_on_another_row(project):
    rows = r'"step,r,latency\n1,,1\n1,$x,\n2,$x,\n2,,${x}0\n"'
    keys = "space.x = [1, 2]\nmetric = { file = 'm.csv', reward = 'r', step = 'step', require = ['latency < 15'] }"
    study(project, f'printf {rows} >"$TUNE_DIR/m.csv"', GRID + keys)
    run(project)
    assert (best(project)["params"], best(project)["metrics"]) == ({"x": 1}, {"latency": 10})


def test_a_running_study_says_that_much_output_has_matched_nothing(project):
    script = "seq -f 'return=%g' 100; until [ -e go ]; do sleep 0.05; done; echo reward=1"
    study(project, script, GRID + "space.x = [1]\nmetric.pattern = 'reward=(?<reward>.+)'")
    tune = project.start("study.toml")
    wait_until(lambda: "no line of the output matched `metric.pattern`" in tune.output(), "the note")
    project.write("go", "")
    assert (tune.wait(PATIENCE), warnings(project)) == (0, "")
