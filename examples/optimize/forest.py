"""Tunes a scikit-learn classifier from Python, with no study file.

    pip install scikit-learn pandas cloudpickle
    python forest.py

Run it again with more `--trials` and it goes on. `tune status forest.tune` works meanwhile.
"""

import argparse

from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

from tune_client import optimize

parser = argparse.ArgumentParser()
parser.add_argument("--trials", type=int, default=30)
trials = parser.parse_args().trials

# Each run gets a copy of what the function uses, so the data is loaded only here.
features, labels = load_wine(return_X_y=True)


def objective(depth: int, share: float, criterion: str, seed: int) -> float:
    forest = RandomForestClassifier(20, max_depth=depth, max_features=share, criterion=criterion, random_state=seed)
    return float(cross_val_score(forest, features, labels, cv=3).mean())


study = optimize(
    objective,
    space={"depth": {"log_int": [1, 16]}, "share": {"uniform": [0.1, 1]}, "criterion": ["gini", "entropy"]},
    trials=trials,
    resources={"gpus": "none"},
    dir="forest.tune",
)
print(f"Accuracy {study.best_score:.3f} with {study.best_params}")
print(study.trials().sort_values("rank")[["trial", "score", "n", "depth", "share", "criterion"]].head())
