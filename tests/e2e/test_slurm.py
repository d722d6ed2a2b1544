"""Studies on Slurm, against a real cluster of two nodes."""

import json
import shutil
import signal

import pytest
from clusters import GATED_SCRIPT, GatedStudy, cluster
from harness import PATIENCE, TUNE, wait_until

pytestmark = pytest.mark.remote

SITE = """
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=urgent Nodes=n1,n2 PriorityTier=10
PartitionName=short Nodes=n1,n2 MaxTime=5
"""


@pytest.fixture
def slurm(project):
    with cluster("with-slurm.sh", {"SLURM_EXTRA": SITE}) as running:
        project.env.update(running.variables, CUDA_VISIBLE_DEVICES=None)
        running.variables["PROJECT_MARK"] = project.mark
        yield running


def queue(slurm, field="%i"):
    return sorted(slurm.run("squeue", "--noheader", f"--format={field}").split())


def test_jobs_follow_the_backlog_and_each_serves_many_runs(project, slurm):
    study = GatedStudy(project, 3, "[slurm]\njobs = 4\ngpus_per_job = 2\ntime = '1h'\nsetup = 'echo Loading modules'")
    tune = project.start("study.toml")
    starts = study.wait_for_starts(3, tune)
    assert len(set(starts)) == 3 and {node for node, _ in starts} == {"n1", "n2"}
    assert queue(slurm, "%T/%l") == ["RUNNING/1:00:00"] * 2
    study.finish(tune)
    assert queue(slurm) == [] and slurm.leftovers() == []


def test_an_idle_job_is_given_back_while_another_works(project, slurm):
    study = GatedStudy(project, 2, "[slurm]\njobs = 2")
    project.write("gated.sh", "[ $TUNE_TRIAL = 0 ] || exit 0\n" + GATED_SCRIPT)
    tune = project.start("study.toml")
    study.wait_for_starts(1, tune)
    wait_until(lambda: "completed" in [run["state"] for run in project.runs()], "the short run")
    wait_until(lambda: len(queue(slurm)) == 1, "the idle job to go")
    assert [run["attempts"] for run in study.finish(tune)] == [1, 1]


def test_a_node_that_fails_every_run_is_excluded(project, slurm):
    project.write("train.sh", '[ "$SLURMD_NODENAME" = n2 ] && sleep 0.5')
    head = f"mode = 'grid'\ncommand = 'sh train.sh'\n[space]\nx = {list(range(24))}\n"
    project.write("study.toml", head + "[slurm]\njobs = 2\ngpus_per_job = 2")
    assert project.tune("study.toml").stderr.count("Using n1: 2") == 1
    assert {(run["state"], run["host"]) for run in project.runs()} == {("completed", "n2")}
    assert queue(slurm) == []


def test_a_node_whose_agent_cannot_work_is_passed_over(project, slurm):
    study = GatedStudy(project, 1, "[slurm]\nsetup = '[ $SLURMD_NODENAME = n2 ] || export CUDA_VISIBLE_DEVICES='")
    tune = project.start("study.toml")
    assert [run["host"] for run in study.finish(tune)] == ["n2"]
    assert "n1: " in tune.output()


def test_one_job_with_no_gpus_runs_a_whole_search(project, slurm):
    project.write("train.sh", 'tune report "$TUNE_TRIAL" 1; [ "$TUNE_DEVICE.$SLURM_JOB_ID.$READY" = cpu.1.yes ]')
    table = "[slurm]\ngpus_per_job = 0\nsetup = 'export READY=yes'"
    project.write("study.toml", f"command = 'sh train.sh'\ntrials = 6\n[space]\nx = {{ uniform = [0, 1] }}\n{table}")
    project.tune("study.toml")
    assert [trial["state"] for trial in project.export()["trials"]] == ["completed"] * 6
    (host,) = json.loads(project.tune("gpus", "study.toml", "--json").stdout)["hosts"]
    assert host["host"] in ("n1", "n2") and host["slots"] > 0


@pytest.mark.parametrize(
    "blow",
    [
        ["scancel", "1"],
        ["sbatch", "-p", "urgent", "-N2", "--exclusive", "-o", "/dev/null", "--wrap", "sleep 1"],
        ["scontrol", "update", "job=1", "EndTime=now+2"],
    ],
    ids=["scancel", "preemption", "expiry"],
)
def test_a_job_that_is_taken_away_is_replaced_and_its_run_is_not_blamed(project, slurm, blow):
    study = GatedStudy(project, 1, "[slurm]\ntime = '1h'")
    tune = project.start("study.toml")
    study.wait_for_starts(1, tune)
    slurm.run(*blow)
    study.wait_for_starts(2, tune)
    assert [run["attempts"] for run in study.finish(tune)] == [2]
    assert queue(slurm) == [] and slurm.leftovers() == []


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("jobs = 3\ngpus_per_job = 9", "Requested node configuration is not available"),
        ("time = '2h'\noptions = ['-p', 'short']", "PartitionTimeLimit"),
        ("setup = 'module-missing load cuda && true'", "module-missing: command not found"),
        ("setup = 'export CUDA_VISIBLE_DEVICES='", "hides every card"),
    ],
    ids=["refused", "queued for good", "bad setup", "no good node"],
)
def test_an_impossible_request_is_an_error(project, slurm, table, words):
    GatedStudy(project, 30, f"[slurm]\n{table}").release()
    assert words in project.tune("study.toml", status=1).stderr
    assert queue(slurm) == []


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=lambda how: how.name)
def test_progress_says_what_is_queued_and_no_job_outlives_tune(project, slurm, how):
    study = GatedStudy(project, 6, "[run]\ncheckpoints = true\n[slurm]\njobs = 3\ngpus_per_job = 2")
    project.write("gated.sh", "trap 'sleep 1; touch $TUNE_TRIAL.saved; exit' TERM\n" + GATED_SCRIPT)
    tune = project.start("study.toml")
    study.wait_for_starts(4, tune)
    wait_until(lambda: "1 Slurm job queued" in tune.output() and "(Resources)" in tune.output(), "the reason")
    tune.send_signal(how)
    tune.wait(PATIENCE)
    if how == signal.SIGINT:
        assert (tune.returncode, queue(slurm)) == (130, [])
    wait_until(lambda: not queue(slurm) and not project.processes(), "the queue to empty")
    assert len(list(project.root.glob("*.saved"))) == 4


def test_the_next_start_clears_its_own_stale_jobs_and_no_others(project, slurm):
    study = GatedStudy(project, 1, "[slurm]\noptions = ['--hold', '--job-name=mine']")
    tune = project.start("study.toml")
    (tag,) = wait_until(lambda: queue(slurm, "%k"), "the job")
    # By now `srun` has heard its job's id, without which it could not withdraw it.
    wait_until(lambda: "1 Slurm job queued" in tune.output(), "the reason")
    tune.kill()
    wait_until(lambda: not queue(slurm), "the job to be withdrawn")
    # What is left when `srun` dies with `tune`, as at a crash of the login node.
    slurm.run("sbatch", "--hold", "--job-name=mine", f"--comment={tag}", "--wrap", "true")
    slurm.run("sbatch", "--hold", "--job-name=other", "--wrap", "true")
    study.release()
    copy = shutil.copytree(project.root, project.root.parent / "copy")
    project.tune(copy / "study.toml", "--set", "slurm.options=[]")
    assert queue(slurm, "%j") == ["mine", "other"]
    project.tune("study.toml", "--set", "slurm.options=[]")
    assert queue(slurm, "%j") == ["other"]


EVERY_CARD = [("n1", "0"), ("n1", "1"), ("n2", "0"), ("n2", "1")]


@pytest.mark.parametrize(
    ("options", "launcher", "cards"),
    [
        ("-N2 --gres=gpu:2", "", EVERY_CARD),
        ("-N2 --gpus=3", "", EVERY_CARD[:3]),
        ("-N2 --ntasks-per-node=2 --gpus-per-task=1", "", EVERY_CARD),
        ("-N1 -w n2 --gres=gpu:2", "", EVERY_CARD[2:]),
        ("-N2 --gres=gpu:2", "srun -N1 -n1 -w n2 --gres=gpu:1", EVERY_CARD[2:3]),
    ],
    ids=["gres", "uneven", "per task", "one node", "in a step"],
)
def test_inside_a_job_every_card_of_ours_is_used(project, slurm, options, launcher, cards):
    study = GatedStudy(project, 4, "" if len(cards) > 2 else "[resources]\ngpus = 'all'")
    log = project.root / "job.log"
    slurm.run("sbatch", *options.split(), "-D", project.root, "-o", log, "--wrap", f"{launcher} {TUNE} study.toml")
    wait_until(lambda: len(study.starts()) >= len(cards) or not queue(slurm), "the runs")
    assert study.starts() == cards, log.read_text()
    study.release()
    wait_until(lambda: not queue(slurm), "the job's end")
    assert [run["state"] for run in project.runs()] == ["completed"] * 4


def test_every_call_names_the_cluster_of_the_options(project, slurm):
    # Real clusters of another name need an accounting database, so these note the option and drop it.
    for tool in ("srun", "squeue", "scancel"):
        script = (
            f'#!/bin/bash\necho "{tool} $*" >>{project.root}/calls\nexec {shutil.which(tool)} ${{@/--clusters=far}}'
        )
        project.write(f"bin/{tool}", script).chmod(0o755)
    project.env["PATH"] = f"{project.root}/bin:{project.environment()['PATH']}"
    study = GatedStudy(project, 1, "[slurm]\noptions = ['--clusters=far']")
    tune = project.start("study.toml")
    study.wait_for_starts(1, tune)
    (tag,) = queue(slurm, "%k")
    slurm.run("sbatch", "--hold", f"--comment={tag}", "--wrap", "true")
    study.finish(tune)
    calls = (project.root / "calls").read_text().splitlines()
    assert {call.split()[0] for call in calls} == {"srun", "squeue", "scancel"}
    assert all(" --clusters=far " in call for call in calls) and queue(slurm) == []
