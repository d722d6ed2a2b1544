"""Descends a bowl with noisy gradients. A high rate gets near the bottom quickly, and only a low one settles there."""

import argparse
import json
import random

from tune_client import report, run_dir, seed, stop_step

CURVATURES = [0.1, 0.3, 1.0, 3.0] * 8
REPORT_EVERY = 10

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--lr", type=float, default=0.01)
args, _ = parser.parse_known_args()

# The checkpoint has the step and the weights. The rate always comes from the arguments, so that tune can change it.
checkpoint = run_dir() / "model.json"
step, weights = json.loads(checkpoint.read_text()) if checkpoint.exists() else (0, [10.0] * len(CURVATURES))
noise = random.Random(f"{seed()} {step}")

while step < stop_step(1000):
    weights = [w - args.lr * (curvature * w + noise.gauss(0, 1)) for curvature, w in zip(CURVATURES, weights)]
    step += 1
    if step % REPORT_EVERY == 0:
        # A rename is all or nothing, so a run that is cut off leaves a whole checkpoint.
        unfinished = checkpoint.with_suffix(".new")
        unfinished.write_text(json.dumps([step, weights]))
        unfinished.replace(checkpoint)
        report(sum(curvature * w * w for curvature, w in zip(CURVATURES, weights)) / 2, step)
