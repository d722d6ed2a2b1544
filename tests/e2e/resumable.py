"""A script that resumes, for the tests of what goes on from checkpoints."""

import json

# Each step adds `lr` to the weight, so a weight tells which values made it. It saves only at its end, after its last
# report, unless it is stopped.
TRAIN = """
    import json, os, pathlib
    from tune_client import params, report, run_dir

    checkpoint = pathlib.Path(run_dir()) / "checkpoint-last/model.json"
    step, weight = json.loads(checkpoint.read_text()) if checkpoint.exists() else (0, 0.0)
    try:
        while step < int(os.environ["TUNE_STOP_STEP"]):
            step, weight = step + 1, weight + params()["lr"]
            report(weight, step)
    finally:
        checkpoint.parent.mkdir(exist_ok=True)
        checkpoint.write_text(json.dumps([step, weight]))
"""
SEARCH = """
command = "python3 train.py"
trials = 4
start = [{ lr = 4 }, { lr = 3 }, { lr = 2 }, { lr = 1 }]
space.lr = { int = [1, 9] }
seeds.count = 1
pruner = { kind = "none", max_step = 6 }
run.checkpoints = true
"""
POPULATION = """
command = "python3 train.py"
mode = "pbt"
study_seed = 0
space.lr = { uniform = [0, 1] }
pbt = { population = 4, interval = 6, max_step = 18 }
run.checkpoints = true
"""


def write_study(project, study, script=TRAIN):
    project.write("train.py", script)
    project.write("study.toml", study)


def model_in(folder):
    return json.loads((folder / "checkpoint-last/model.json").read_text())


def scheduled_weight(trial, last_step):
    phases = trial["schedule"] or [{"step": 0, "params": trial["params"]}]
    ends = [phase["step"] for phase in phases[1:]] + [last_step]
    return sum((end - phase["step"]) * phase["params"]["lr"] for phase, end in zip(phases, ends, strict=True))
