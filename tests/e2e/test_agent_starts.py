"""What a run finds when it starts, and what is said when it cannot."""

import json
import os
import shutil
import stat
from pathlib import Path

import pytest
from coordinator import Agent, attempt, python, resources, shell
from harness import wait_until


@pytest.fixture
def agent(project):
    return Agent(project).setup()


def test_a_run_gets_its_folder_variables_and_holes(project, agent):
    script = "import json, os, sys, tune_client; print(json.dumps([sys.argv[1:], dict(os.environ), sys.stdin.read()]))"
    words = [[{"hole": hole}] for hole in ["dir", "params", "root", "device", "host"]]
    params = {"lr": {"json": 0.5}, "out": {"text": [{"hole": "dir"}, {"literal": "/x"}]}}
    ended = agent.run(3, python(script) + words, env={"PYTHONPATH": "/mine"}, params=params)
    assert ended["exit"] == {"code": 0}, ended
    arguments, env, stdin = json.loads(agent.log(3))
    folder = str(agent.folder(3))
    assert arguments == [folder, f"{folder}/params.json", str(project.root), "cpu", "here"]
    assert json.loads(Path(env["TUNE_PARAMS"]).read_text()) == {"lr": 0.5, "out": f"{folder}/x"}
    names = ["TUNE_DIR", "TUNE_TRIAL", "TUNE_SEED", "TUNE_ATTEMPT", "TUNE_DEVICE", "PYTHONUNBUFFERED"]
    assert [env[name] for name in names] == [folder, "3", "7", "1", "cpu", "1"]
    assert env["PYTHONPATH"] == f"/mine:{project.root}/study.tune/client"
    assert stdin == ""
    assert agent.started(3)["dir"] == folder


def test_the_clients_bytecode_outlasts_the_agent(project):
    times = []
    for run in range(2):
        agent = Agent(project, env={"PYTHONDONTWRITEBYTECODE": None, "PYTHONPYCACHEPREFIX": None}).setup()
        agent.run(run, python("import tune_client"))
        times.append({path: path.stat().st_mtime_ns for path in project.root.glob("study.tune/client/**/*.pyc")})
    assert times[0] and times[0] == times[1]


def test_runs_inherit_no_ignored_signal_no_raised_limit_and_no_descriptor(project):
    agent = Agent(project, wrapper=[*shell('trap "" INT HUP QUIT TERM; ulimit -Sn 300; exec "$@"'), "-"]).setup()
    agent.run(0, shell("ulimit -Sn; grep -E 'Sig(Ign|Blk)' /proc/self/status | cut -f2; ls /proc/self/fd"))
    limit, blocked, ignored, *descriptors = agent.log(0).split()
    assert (limit, int(blocked, 16), int(ignored, 16) & (2**31 - 1)) == ("300", 0, 0)
    assert descriptors == ["0", "1", "2", "3"]


def test_the_socket_is_private_and_short_under_a_long_tmpdir(project):
    long = project.root / ("deep" * 40)
    long.mkdir()
    agent = Agent(project, env={"TMPDIR": str(long)}).setup()
    assert agent.run(0, shell("tune report 1 1 && echo $TUNE_SOCKET"))["exit"] == {"code": 0}
    socket = Path(agent.log(0).strip())
    assert stat.S_IMODE(socket.parent.stat().st_mode) == 0o700 and not socket.exists()
    assert agent.close() == 0
    assert not socket.parent.exists()


@pytest.mark.parametrize("checkpoints", [False, True])
def test_a_new_attempt_keeps_or_moves_the_old_files(project, checkpoints):
    agent = Agent(project).setup(checkpoints=checkpoints)
    for number in (1, 2):
        ended = agent.run(0, shell('echo try $TUNE_ATTEMPT; touch "$TUNE_DIR/made$TUNE_ATTEMPT"'), number)
    assert ended["tail"] == "try 2"
    assert agent.log(0) == ("try 1\ntry 2\n" if checkpoints else "try 2\n")
    assert (agent.folder(0) / "made1").exists() == checkpoints
    assert (agent.folder("0.attempt-1") / "made1").exists() != checkpoints


def test_a_first_attempt_never_resumes_what_another_study_left(project):
    project.write("study.tune/runs/0/checkpoint", "stale")
    agent = Agent(project).setup(checkpoints=True)
    assert agent.run(0, ["ls", ".."], workdir=[{"hole": "dir"}, "/made"])["tail"] == "made\noutput.log\nparams.json"
    assert (agent.folder("0.attempt-0") / "checkpoint").read_text() == "stale"


SAVE = shell('cat "$TUNE_DIR/checkpoint" 2>/dev/null; echo $TUNE_ATTEMPT > "$TUNE_DIR/checkpoint"')


@pytest.mark.parametrize(
    ("number", "given", "kept_as"),
    [(2, {}, None), (2, {"study": "after --fresh"}, 0), (3, {}, 1), (2, {"resume": False}, 1)],
)
def test_only_the_folder_of_this_studys_previous_attempt_is_resumed(project, number, given, kept_as):
    agent = Agent(project).setup(checkpoints=True)
    agent.run(0, SAVE)
    assert agent.run(0, SAVE, number, **given)["tail"] == ("1" if kept_as is None else "")
    assert [agent.started(0, each)["resumed"] for each in (1, number)] == [False, kept_as is None]
    assert kept_as is None or (agent.folder(f"0.attempt-{kept_as}") / "checkpoint").read_text() == "1\n"


def test_a_folder_from_format_1_or_one_that_its_run_emptied_is_resumed(project):
    project.write("study.tune/runs/0/params.json", "{}")
    project.write("study.tune/runs/0/checkpoint", "old")
    agent = Agent(project).setup(checkpoints=True)
    assert agent.run(0, SAVE, 2)["tail"] == "old"
    agent.run(1, shell('rm -r "$TUNE_DIR"; mkdir "$TUNE_DIR"; echo saved > "$TUNE_DIR/checkpoint"'))
    assert agent.run(1, SAVE, 2)["tail"] == "saved"


def test_no_file_with_contents_is_locked(agent):
    script = 'for file in "$TUNE_DIR"/* "$TUNE_DIR"/.[a-z]*; do flock -n "$file" true || wc -c < "$file"; done'
    assert agent.run(0, shell(script))["tail"] == "0"


def test_runs_inherit_their_job_but_not_the_agents_place_in_it(project):
    kept = {"SLURM_JOB_ID": "7", "SLURM_CPUS_PER_TASK": "4", "SLURM_TASKS_PER_NODE": "1", "MASTER_ADDR": "here"}
    tasks = ["SLURM_NTASKS", "SLURM_NTASKS_PER_NODE", "SLURM_PROCID", "SLURM_LOCALID", "OMPI_COMM_WORLD_RANK"]
    for run, rank in enumerate("03"):
        torch = {"RANK": rank, "WORLD_SIZE": "4"}
        agent = Agent(project, env={**kept, **torch, **dict.fromkeys(tasks, "1")}).setup()
        agent.run(run, python("import json, os; print(json.dumps(dict(os.environ)))"), env={"SLURM_NPROCS": "2"})
        env = json.loads(agent.log(run))
        assert kept.items() <= env.items() and not env.keys() & tasks and env["SLURM_NPROCS"] == "2"
        assert {name: env[name] for name in torch if name in env} == (torch if rank == "0" else {})


def test_a_temporary_folder_that_is_cleaned_away_is_made_again(agent):
    scratch = Path(agent.run(0, shell("echo $TUNE_SOCKET"))["tail"]).parent
    shutil.rmtree(scratch)
    assert agent.run(1, ["tune", "report", "1", "1"])["exit"] == {"code": 0}
    assert agent.close() == 0 and not scratch.exists()


def test_a_command_that_cannot_start_says_why(project, agent):
    project.write("plain.sh", "#!/bin/sh\n")
    project.write("train.py", "")
    for name, content in {"bare": b"true\n", "crlf": b"#!/bin/sh\r\n", "odd": b"#!/no/python\n"}.items():
        (project.root / name).write_bytes(content)
        (project.root / name).chmod(0o755)
    (project.root / "bin").mkdir()
    (project.root / "bin/python3").symlink_to(shutil.which("sh"))
    cases = [
        ("nothing-like-it", {}, "`nothing-like-it` is not on PATH"),
        ("python", {"env": {"PATH": str(project.root / "bin")}}, "but `python3` is"),
        ("train.py", {}, "write `python train.py`"),
        ("./plain.sh", {}, "chmod +x ./plain.sh"),
        ("./gone.sh", {}, f"does not exist in {project.root}"),
        ("./bare", {}, "give it a `#!` line"),
        ("./crlf", {}, "Windows line endings"),
        ("./odd", {}, "asks for `/no/python`"),
        ("./bin", {}, "is a folder"),
        ("true", {"workdir": "nowhere"}, "nowhere is not a folder"),
        ("true", {"env": {"A": "\0"}}, "nul byte"),
    ]
    for run, (program, given, cause) in enumerate(cases):
        assert cause in agent.run(run, [program], **given)["exit"]["not_started"]
        assert cause in agent.log(run) and agent.started(run)


def test_the_root_may_start_at_home_and_must_exist(project):
    (project.root / "code").mkdir()
    agent = Agent(project, env={"HOME": str(project.root)}).setup(root="~/code")
    assert agent.run(0, ["pwd"])["tail"] == str(project.root / "code")
    agent = Agent(project).setup(root=str(project.root / "absent"))
    assert "absent does not exist" in agent.wait("fatal")
    assert agent.process.wait() == 1 and not (project.root / "absent").exists()


def test_prepare_runs_once_per_filling_and_one_at_a_time(project, agent):
    script = "mkdir busy && echo fetching $0 && sleep 0.1 && echo $0 >> fetched && rmdir busy"
    for run, task in enumerate("abab"):
        agent.start(run, shell(f"grep {task} fetched"), prepare=[*shell(script), task])
    assert [agent.ended(run)["exit"] for run in range(4)] == [{"code": 0}] * 4
    assert sorted((project.root / "fetched").read_text().split()) == ["a", "b"]
    assert "".join(agent.log(run) for run in range(4)).count("fetching") == 2


def test_a_failed_prepare_is_the_runs_failure_and_is_tried_again(project, agent):
    prepare = shell("test -e online || { echo no network; exit 4; }")
    ended = agent.run(0, ["touch", "ran"], prepare=prepare)
    assert (ended["exit"], ended["tail"]) == ({"not_started": "`prepare` exited with code 4"}, "no network")
    assert agent.started(0) and not (project.root / "ran").exists()
    project.write("online", "")
    assert agent.run(1, ["true"], prepare=prepare)["exit"] == {"code": 0}


def test_an_attempt_that_is_stopped_in_prepare_is_declined(project, agent):
    for run in (0, 1):
        agent.start(run, ["true"], prepare=shell("echo begun; exec sleep 9999"))
    wait_until(lambda: "begun" in agent.log(0) + agent.log(1))
    for run in (1, 0):
        agent.send({"terminate": attempt(run)})
    wait_until(lambda: len(agent.all("declined")) == 2)
    assert not agent.all("started") and not any("sleep" in line for line in project.processes().values())


def test_stagger_spaces_the_starts(project):
    agent = Agent(project).setup(stagger=0.3)
    for run in range(3):
        agent.start(run, ["cat", "/proc/self/stat"])
    born = sorted(int(agent.ended(run) and agent.log(run).split()[21]) / os.sysconf("SC_CLK_TCK") for run in range(3))
    assert born[1] - born[0] > 0.28 and born[2] - born[1] > 0.28


def test_live_attempts_have_their_own_slots_and_ports_and_no_more_start(agent):
    for run in range(5):
        agent.start(run, [*shell("exec sleep 9999"), [{"hole": "port"}]])
    started = [agent.started(run) for run in range(4)]
    assert [start["slot"] for start in started] == [0, 1, 2, 3]
    assert len({int(start["command"][-1]) for start in started} - {0}) == 4
    assert agent.wait("declined") == attempt(4)
    agent.send({"kill": attempt(1)})
    assert agent.ended(1)["exit"] == {"signal": "SIGKILL"}
    agent.run(5, ["true"])
    assert agent.started(5)["slot"] == 1


def test_a_low_limit_on_files_lowers_the_slots(project):
    agent = Agent(project, wrapper=[*shell('ulimit -n 64; exec "$@"'), "-"]).setup(resources=resources(parallel=256))
    capacity = agent.wait("capacity")
    assert 1 < capacity["slots"] < 16 and "ulimit -n" in capacity["note"]
    script = """
import os, socket
links = [socket.socket(socket.AF_UNIX) for _ in range(20)]
for step, link in enumerate(links):
    link.connect(os.environ["TUNE_SOCKET"])
    link.sendall(b'{"type": "report", "reward": 1, "step": %d, "reply": false}\\n' % step)
"""
    for run in range(capacity["slots"]):
        agent.start(run, python(script))
    for run in range(capacity["slots"]):
        assert agent.ended(run)["exit"] == {"code": 0}
        assert len(agent.reports(run)) == 20
