"""`[hooks]`, and the recipes of docs/hooks.md as the page has them."""

import http.server
import json
import re
import subprocess
import threading

import pytest
from clusters import ssh_hosts
from gated import GatedSearch
from harness import PATIENCE, REPOSITORY, wait_until

RECIPES = dict(re.findall(r"^## (.+)\n\n```toml\n([^`]+)```", (REPOSITORY / "docs/hooks.md").read_text(), re.MULTILINE))
# Trial 0 completes, trial 1 is pruned, and trial 2 fails on both of its attempts.
SCRIPT = """
    mkdir "$TUNE_DIR/checkpoints"
    [ "$TUNE_TRIAL" != 2 ] || exit 7
    for step in 1 2 3; do tune report "-$TUNE_TRIAL" $step || exit 0; done
"""
STUDY = """
command = "sh train.sh"
trials = 3
space.x = { uniform = [0, 1] }
pruner = { kind = "asha", min_step = 1, max_step = 3, reduction_factor = 2 }
resources.parallel = 1
run.retries = 1
"""
AWKWARD = "a b; touch hacked $(touch hacked) `touch hacked` 'it' \"is\" \\ é\n"


def run_study(project, rest):
    project.write("train.sh", SCRIPT)
    project.write("study.toml", STUDY + rest)
    done = project.tune("study.toml")
    assert [run["state"] for run in project.runs()] == ["completed", "pruned", "failed"]
    assert project.processes() == {}
    return done


def test_hooks_get_the_state_the_json_and_text_as_text(project):
    hooks = """
        [hooks]
        run_end = '''cat >"{tune.trial}-$TUNE_STATE.json"; printf %s {note} "<{note}>" >{tune.dir}/note; echo >>count'''
        study_end = ["sh", "-c", 'cat >"$TUNE_STATE.json"; echo "$0 $TOKEN" >end', "{tune.dir}"]
    """
    run_study(project, f"space.note = {{ choice = [{json.dumps(AWKWARD)}] }}\nenv.TOKEN = 'secret'\n{hooks}")
    read = {path.stem: json.loads(path.read_text()) for path in project.root.glob("*.json")}
    assert sorted(read) == ["0-completed", "1-pruned", "2-failed", "done"]
    assert (read["1-pruned"]["score"], read["1-pruned"]["params"]["note"]) == (-1, AWKWARD)
    assert (read["2-failed"]["detail"], read["2-failed"]["attempts"]) == ("exit code 7", 2)
    assert (read["done"]["best"], read["done"]["params"]) == (0, read["0-completed"]["params"])
    assert (project.root / "count").read_text() == "\n" * 3
    assert (project.root / "study.tune/runs/trial-0-seed-0/note").read_text() == f"{AWKWARD}<{AWKWARD}>"
    assert (project.root / "end").read_text() == f"{project.root / 'study.tune'} secret\n"
    assert not list(project.root.rglob("hacked"))


def test_a_hook_that_fails_or_hangs_harms_nothing_and_leaves_nothing(project):
    hooks = "[hooks]\ntimeout = 1\nrun_end = \"trap '' TERM; sleep 600 & sleep 600\"\nstudy_end = 'echo oops; exit 3'"
    told = run_study(project, hooks).stderr
    assert told.count("was ended after `[hooks] timeout`") == 1 and "`study_end` hook failed" in told
    assert "oops" in (project.root / "study.tune/hooks.log").read_text()


def test_the_study_hook_tells_of_a_stop_and_takes_no_placeholder_of_a_run(project):
    study = GatedSearch(project, tables="[hooks]\nstudy_end = 'echo $TUNE_STATE >state'\n")
    assert "one run" in project.tune("study.toml", "--set", "hooks.study_end=echo {x}", status=2).stderr
    tune = project.start("study.toml")
    study.wait_for_starts(1)
    project.tune("stop", "study.toml")
    assert (tune.wait(PATIENCE), (project.root / "state").read_text()) == (130, "interrupted\n")


def test_the_recipe_deletes_the_checkpoints_of_pruned_runs_alone(project):
    run_study(project, RECIPES["Delete a pruned run's checkpoints"])
    assert [(project.root / run["dir"] / "checkpoints").exists() for run in project.runs()] == [True, False, True]


def test_the_recipe_sends_a_message_when_the_study_ends(project):
    messages = []

    class Webhook(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    page = (REPOSITORY / "docs/hooks.md").read_text()
    project.write("notify.py", re.search(r"```python\n([^`]+)```", page)[1])
    with http.server.HTTPServer(("127.0.0.1", 0), Webhook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        project.env.update(WEBHOOK_URL=f"http://127.0.0.1:{server.server_port}", no_proxy="127.0.0.1")
        run_study(project, RECIPES["Send a message when the study ends"])
        server.shutdown()
    (message,) = messages
    assert message["text"].startswith("study.toml is done. Best: trial 0, score ")


# The hook goes on when the test opens the gate, and then deletes what a run of its folder has saved.
LATE_HOOK = """
    command = "sh train.sh"
    mode = "grid"
    space.x = [1]
    [hooks]
    timeout = 150
    run_end = "touch started; until [ -e gate ]; do sleep 0.05; done; rm -rf {tune.dir}/checkpoints; echo hook >>order"
"""


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_stop_and_the_next_start_wait_for_the_hooks(project, ending):
    project.write("train.sh", 'mkdir "$TUNE_DIR/checkpoints"; echo run >>order; tune report 1 1')
    project.write("study.toml", LATE_HOOK)
    first = project.start("study.toml")
    wait_until((project.root / "started").exists)
    wait_until(lambda: "Finished" in first.output())
    if ending == "kill":
        first.kill()
        first.wait()
    stop = project.start("stop", "study.toml")
    again = project.start("study.toml", "--fresh", "--set", "hooks.run_end=true")
    wait_until(lambda: "waiting for the hooks" in stop.output())
    with pytest.raises(subprocess.TimeoutExpired):
        again.wait(1)
    assert stop.poll() is None
    (project.root / "gate").touch()
    assert (stop.wait(PATIENCE), again.wait(PATIENCE)) == (0, 0)
    assert (project.root / "order").read_text().split() == ["run", "hook", "run"]
    assert list(project.root.glob("study.tune/runs/*/checkpoints"))


def test_a_hook_can_run_tune_on_its_own_study(project):
    project.env["PATH"] = "/usr/bin:/bin"
    hook = "tune stop study.toml && tune status study.toml --json >status && tune add study.toml x=0.5"
    project.write("train.sh", "tune report 1 1")
    project.write("study.toml", STUDY + f"hooks.study_end = '{hook}'")
    assert "hook" not in project.tune("study.toml").stderr
    assert json.loads((project.root / "status").read_text())["state"] == "done"
    assert project.export()["trials"][-1]["params"] == {"x": 0.5}


def test_a_hook_fills_no_disk_and_leaves_no_daemon(project):
    daemons = "setsid sleep 600 & timeout 600 sleep 600 & (setsid sh -c 'sleep 600 &' &)"
    run_study(project, f'[hooks]\nrun_end = "yes | head -c 20000000"\nstudy_end = "{daemons}; sleep 0.2"')
    log = (project.root / "study.tune/hooks.log").read_text()
    assert len(log) < 1_000_000 and log.count("more bytes of output are left out") == 3


@pytest.mark.remote
def test_on_an_ssh_host_a_hook_finds_tune_and_leaves_no_daemon(project):
    hook = "tune --version; setsid sleep 600 & echo $! >daemon; sleep 0.2"
    with ssh_hosts() as hosts:
        hosts.on("h1", "mkdir ~/work")
        grid = f"command = 'true'\nmode = 'grid'\nspace.x = [1]\nresources.gpus = 'none'\nhooks.run_end = '{hook}'\n"
        project.write("study.toml", grid + hosts.table(["h1"], "workdir = '~/work'", upload=True))
        project.tune("study.toml")
        assert (project.root / "study.tune/hooks.log").read_text() == project.tune("--version").stdout
        hosts.on("h1", "daemon=$(cat ~/work/daemon) && ! grep -q sleep /proc/$daemon/cmdline")
