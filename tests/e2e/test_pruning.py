"""The `asha` and `hyperband` pruners against Optuna's, verdict for verdict."""

import json
import random
import sys
from collections import Counter

import optuna
import pytest

SCRIPT = """
import json, os, socket
link = socket.socket(socket.AF_UNIX)
link.connect(os.environ["TUNE_SOCKET"])
replies = link.makefile()
for step, reward in json.load(open("curves.json"))[int(os.environ["TUNE_TRIAL"])]:
    link.sendall(json.dumps({"type": "report", "reward": reward, "step": step}).encode() + b"\\n")
    if json.loads(replies.readline())["decision"] != "continue":
        break
"""


def random_curves(seed, trials, max_step):
    """Coarse rewards make ties, and some trials report so seldom that they pass several rungs at once."""
    rng = random.Random(seed)
    curves = []
    for _ in range(trials):
        level, stride = rng.gauss(0, 3), rng.choice([1, 1, 2, 5, 11])
        steps = [*range(rng.randint(0, stride), max_step, stride), max_step]
        curves.append([[step, float(round(level + rng.gauss(0, 2)))] for step in steps])
    return curves


def run_study(project, curves, direction, kind, min_step, max_step, factor):
    project.write("train.py", SCRIPT)
    project.write("curves.json", json.dumps(curves))
    project.write(
        "study.toml",
        f"""
        command = "{sys.executable} -IS train.py"
        trials = {len(curves)}
        direction = "{direction}"
        space.x = {{ uniform = [0, 1] }}
        sampler.kind = "random"
        resources.parallel = 1
        pruner = {{ kind = "{kind}", min_step = {min_step}, max_step = {max_step}, reduction_factor = {factor} }}
        """,
    )
    project.tune("study.toml")
    return project.export()["trials"]


def optuna_outcomes(curves, brackets, direction, kind, min_step, max_step, factor):
    """Each trial's state and last step."""
    if kind == "asha":
        pruner = optuna.pruners.SuccessiveHalvingPruner(min_step, factor)
    else:
        pruner = optuna.pruners.HyperbandPruner(min_step, max_step, factor)
        # Optuna deals trials to brackets by a hash, and `tune` in turn.
        pruner._get_bracket_id = lambda _study, trial: brackets[trial.number]
    study = optuna.create_study(direction=direction, pruner=pruner, sampler=optuna.samplers.RandomSampler())
    for curve in curves:
        trial = study.ask()
        for step, reward in curve:
            trial.report(reward, step)
            # `tune` pools a report at `max_step` as Optuna does, but lets it stand.
            if trial.should_prune() and step < max_step:
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                yield "pruned", step
                break
        else:
            study.tell(trial, reward)
            yield "completed", step


@pytest.mark.parametrize(
    ("trials", "rules"),
    [
        (60, ("maximize", "asha", 2, 40, 2)),
        (60, ("minimize", "asha", 1, 30, 3)),
        (60, ("minimize", "hyperband", 3, 50, 2)),
        (143, ("maximize", "hyperband", 1, 81, 3)),
    ],
)
def test_every_verdict_is_optunas(project, trials, rules):
    curves = random_curves(repr(rules), trials, max_step=rules[3])
    ours = run_study(project, curves, *rules)
    brackets = [trial["bracket"] for trial in ours]
    outcomes = [(trial["state"], trial["runs"][0]["reports"][-1][0]) for trial in ours]

    assert outcomes == list(optuna_outcomes(curves, brackets, *rules))
    assert len({step for state, step in outcomes if state == "pruned"}) >= 4
    if trials == 143:
        assert Counter(brackets) == {0: 81, 1: 34, 2: 15, 3: 8, 4: 5}
