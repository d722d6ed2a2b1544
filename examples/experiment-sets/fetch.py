"""Puts a dataset under DATA_DIR. It stands where a download would, and draws the points so as to need no network."""

import json
import os
import random
import sys
from pathlib import Path

NOISE = {"clean": 0.05, "noisy": 0.5}


def main(dataset: str) -> None:
    rng = random.Random(dataset)
    inputs = [rng.uniform(-1, 1) for _ in range(200)]
    points = [(x, 3 * x - 1 + rng.gauss(0, NOISE[dataset])) for x in inputs]
    folder = Path(os.environ["DATA_DIR"])
    folder.mkdir(exist_ok=True)
    (folder / f"{dataset}.json").write_text(json.dumps(points))
    print(f"fetched {dataset}")


if __name__ == "__main__":
    main(sys.argv[1])
