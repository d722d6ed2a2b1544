"""The task of Optuna's scikit-learn example."""

from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC


def classify(classifier: str, c: float = 1, depth: int = 2) -> float:
    features, labels = load_iris(return_X_y=True)
    model = SVC(C=c, gamma="auto") if classifier == "svc" else RandomForestClassifier(10, max_depth=depth)
    return float(cross_val_score(model, features, labels, cv=3).mean())
