"""Advice in `tune best`, beside Optuna's importances for the same trials."""

import json
import math

import optuna
import pytest
from dashboards import shell_study
from optuna.distributions import CategoricalDistribution, FloatDistribution

SCRIPT = """awk "BEGIN { print \\"reward=\\" 1.3 * log($lr) / log(10) + 2 * ($kind == 2) - 6 * ($x - 0.5)^2 }" """
TABLES = r"""
    trials = 200
    sampler.kind = "random"
    metric.pattern = 'reward=(?P<reward>\S+)'
    [space]
    idle = { uniform = [0, 1] }
    x = { uniform = [0, 1] }
    kind = ["1", "2", "3"]
    lr = { log_uniform = [1e-5, 1e-1] }
"""
DISTRIBUTIONS = {
    "idle": FloatDistribution(0, 1),
    "x": FloatDistribution(0, 1),
    "kind": CategoricalDistribution(["1", "2", "3"]),
    # As an exponent, since Optuna's fANOVA averages over a logarithmic range as if it were linear.
    "lr": FloatDistribution(-5, -1),
}
# Of each term of the script's sum.
VARIANCES = {"idle": 0, "x": 36 / 180, "kind": 4 * 2 / 9, "lr": 5.2**2 / 12}


def test_importance_agrees_with_the_truth_and_with_optuna(project):
    # It loads scikit-learn, which takes seconds that the other workers need not spend.
    from optuna.importance import FanovaImportanceEvaluator, PedAnovaImportanceEvaluator, get_param_importances

    shell_study(project, SCRIPT, TABLES)
    advice = json.loads(project.tune("best", "study.toml", "--json").stdout)["advice"]
    ours = {entry["name"]: entry["share"] for entry in advice["importance"]}

    study = optuna.create_study(direction="maximize")
    for trial in project.export()["trials"]:
        params = {**trial["params"], "lr": math.log10(trial["params"]["lr"])}
        study.add_trial(optuna.create_trial(params=params, distributions=DISTRIBUTIONS, value=trial["score"]))
    fanova = get_param_importances(study, evaluator=FanovaImportanceEvaluator(n_trees=16, seed=0))
    ped_anova = get_param_importances(study, evaluator=PedAnovaImportanceEvaluator())
    truth = {name: variance / sum(VARIANCES.values()) for name, variance in VARIANCES.items()}
    print(f"{truth=}\n{ours=}\n{fanova=}\n{ped_anova=}")
    assert ours == pytest.approx(truth, abs=0.1)
    assert ours == pytest.approx(fanova, abs=0.1)
    assert list(ours)[:2] == list(fanova)[:2] == list(ped_anova)[:2] == ["lr", "kind"]

    [note] = advice["notes"]
    assert (note["kind"], note["name"], note["side"], note["range"]) == ("edge", "lr", "high", [1e-5, 1])
    assert note["text"] in " ".join(project.tune("best", "study.toml").stdout.split())
