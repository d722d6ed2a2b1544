"""Fits a line by stochastic gradient descent. The function knows nothing of tune: what it returns is the score."""

import json
import os
import random
from pathlib import Path


def train(dataset: str, lr: float, epochs: int, log_group: str, seed: int, weight_decay: float = 0.0) -> float:
    points = json.loads((Path(os.environ["DATA_DIR"]) / f"{dataset}.json").read_text())
    training, held_out = points[:150], points[150:]
    rng = random.Random(seed)
    slope = intercept = 0.0
    for _ in range(epochs):
        rng.shuffle(training)
        for x, y in training:
            error = slope * x + intercept - y
            slope -= lr * (error * x + weight_decay * slope)
            intercept -= lr * error
    loss: float = sum((slope * x + intercept - y) ** 2 for x, y in held_out) / len(held_out)
    print(f"[{log_group}] {dataset}, lr {lr}, seed {seed}: loss {loss:.4f}")
    return loss
