"""Runs get the cards and cores of their Slurm job, all of them and no others, on a real cluster."""

import json
import os
import sys

import pytest
from clusters import cluster
from fake_gpus import install_gpus
from harness import TUNE, require, wait_until

pytestmark = pytest.mark.remote

# It binds a task to one core by default, has no device cgroups, and calls the cards of n2 AMD's.
SITE = {
    "TASK_PLUGIN": "affinity",
    "SLURM_EXTRA": "TaskPluginParam=cores",
    "NODE_CPUS": "2",
    "N2_GPU_OPTIONS": "Flags=amd_gpu_env",
}


@pytest.fixture(scope="module")
def site():
    require({0, 1} <= os.sched_getaffinity(0), "needs the first two CPUs")
    with cluster("with-slurm.sh", SITE) as running:
        yield running


@pytest.fixture
def slurm(project, site):
    project.env.update(site.variables, CUDA_VISIBLE_DEVICES=None)
    yield site
    site.run("scancel", "--me")


def run_study(project, slurm, *, sbatch=None, table="", runs=1, then=""):
    """Returns the variables that each run saw, with its number of cores as `CORES`, and what `tune` printed."""
    script = 'CORES=$(env -u OMP_NUM_THREADS nproc) env >"$TUNE_TRIAL.env"\n'
    script += f"until [ $(ls *.env | wc -l) -ge {runs} ]; do sleep 0.1; done"
    project.write("train.sh", f"{script}\n{then}")
    project.write("study.toml", f"mode = 'grid'\ncommand = 'sh train.sh'\n[space]\nx = {list(range(runs))}\n{table}")
    if sbatch:
        log = project.root / "job.log"
        words = [*sbatch.split(), "-D", project.root, "-o", log, "--wrap", f"{TUNE} study.toml"]
        slurm.run("sbatch", *words, env=project.environment())
        wait_until(lambda: not slurm.run("squeue", "--noheader"), "the job's end")
        output = log.read_text()
    else:
        output = project.tune("study.toml").stderr
    assert [run["state"] for run in project.runs()] == ["completed"] * runs, output
    listings = [path.read_text().splitlines() for path in project.root.glob("*.env")]
    return [dict(line.split("=", 1) for line in lines if "=" in line) for lines in listings], output


def test_the_gpus_join_a_gres_list_of_the_users_own(project, slurm):
    install_gpus(project, "util=0;util=0")
    setup = "scontrol show job $SLURM_JOB_ID >job.txt"
    (seen,), _ = run_study(project, slurm, table=f"[slurm]\noptions = ['--gres=scratch:10', '-wn1']\nsetup = '{setup}'")
    assert seen["CUDA_VISIBLE_DEVICES"] == seen["SLURM_STEP_GPUS"] == "0"
    assert "scratch:10" in (project.root / "job.txt").read_text()


@pytest.mark.parametrize(
    "how",
    [
        {"sbatch": "-N1"},
        {"sbatch": "-N2"},
        {"sbatch": "-N1", "table": "[ssh]\nhosts = ['local']"},
        {"table": "[slurm]\noptions = ['--gres=none']"},
    ],
    ids=["one node", "two nodes", "listed as local", "a job of our own"],
)
def test_a_job_with_no_gpu_leaves_the_nodes_idle_cards_alone(project, slurm, how):
    install_gpus(project, "util=0;util=0")
    (seen,), output = run_study(project, slurm, **how)
    assert (seen["TUNE_DEVICE"], seen["CUDA_VISIBLE_DEVICES"]) == ("cpu", "")
    assert output.count("holds no GPU") == 1


def test_a_job_on_one_node_does_not_wait_for_its_own_cards(project, slurm):
    install_gpus(project, "util=95;util=95")
    seen, _ = run_study(project, slurm, sbatch="-N1 -w n1 --gres=gpu:2", runs=2)
    assert sorted(run["CUDA_VISIBLE_DEVICES"] for run in seen) == ["0", "1"]


def test_runs_on_every_node_have_the_jobs_cores_and_know_their_number(project, slurm):
    seen, _ = run_study(project, slurm, sbatch="-N2 -c2", table="[resources]\nparallel = 1", runs=2)
    shares = sorted((run["SLURMD_NODENAME"], run["CORES"], run["SLURM_CPUS_PER_TASK"]) for run in seen)
    assert shares == [("n1", "2", "2"), ("n2", "2", "2")]


def test_runs_have_cores_that_came_with_the_gpus(project, slurm):
    (seen,), output = run_study(project, slurm, table="[slurm]\noptions = ['--cpus-per-gpu=2', '-wn1']")
    assert seen["CORES"] == "2" and "--cpus-per-task" not in output


def test_a_whole_node_that_runs_cannot_use_is_named_with_the_remedy(project, slurm):
    (seen,), output = run_study(project, slurm, table="[slurm]\noptions = ['--exclusive', '-wn1']")
    assert seen["CORES"] == "1" and "`--cpus-per-task=2`" in output
    (host,) = json.loads(project.tune("gpus", "study.toml", "--json").stdout)["hosts"]
    assert "`--cpus-per-task=2`" in host["note"]


def test_runs_see_the_cards_of_a_job_that_has_only_amds_mask(project, slurm):
    seen, _ = run_study(project, slurm, table="[slurm]\ngpus_per_job = 2\noptions = ['-wn2']", runs=2)
    assert sorted(run["ROCR_VISIBLE_DEVICES"] for run in seen) == ["0", "1"]
    assert all(run["TUNE_DEVICE"] == "cuda:0" and run.get("CUDA_VISIBLE_DEVICES", "0") == "0" for run in seen)


CPU_JOB = "[resources]\nparallel = 2\n[slurm]\ngpus_per_job = 0\noptions = ['-c2']"


@pytest.mark.parametrize("how", [{"table": CPU_JOB}, {"sbatch": "-n1 -c2"}], ids=["a job of our own", "sbatch"])
def test_a_run_is_in_the_job_but_is_no_task_of_it(project, slurm, how):
    (seen,), _ = run_study(project, slurm, **how)
    assert "SLURM_JOB_ID" in seen and seen["SLURM_CPUS_PER_TASK"] == "2"
    assert not {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID"} & seen.keys()


LIGHTNING = """
    import os, pathlib
    import lightning, torch
    from tune_client.lightning import TuneCallback

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(1, 1)
        def training_step(self, batch):
            self.log("ranks", self.all_gather(torch.ones(())).sum(), on_step=False, on_epoch=True)
            return self.layer(batch).square().mean()
        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)
        def on_fit_start(self):
            pathlib.Path(f"{os.environ['TUNE_TRIAL']}.port").write_text(os.environ["MASTER_PORT"])

    trainer = lightning.Trainer(
        max_epochs=2, accelerator="cpu", devices=2, strategy="ddp", logger=False, enable_checkpointing=False,
        callbacks=[TuneCallback("ranks", unit="epoch")],
    )
    trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(4, 1)))
"""


@pytest.mark.frameworks
def test_lightning_trains_on_two_ranks_in_each_of_two_runs_on_a_node(project, slurm):
    project.write("train.py", LIGHTNING)
    run_study(project, slurm, table=CPU_JOB, runs=2, then=f"OMP_NUM_THREADS=1 exec {sys.executable} train.py")
    assert [run["reports"] for run in project.runs()] == [[[1, 2], [2, 2]]] * 2
    assert len({path.read_text() for path in project.root.glob("*.port")}) == 2
