"""Gradient descent on a quadratic, behind a command line that was never meant for a tuner. It reports nothing."""

import argparse
import json
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("config", type=Path)
    parser.add_argument("-gpu", default="", help="the host's index of a card; empty for the CPU")
    parser.add_argument("-lr", type=float, required=True)
    parser.add_argument("-momentum", type=float, default=0.0)
    parser.add_argument("-nesterov", action="store_true")
    parser.add_argument("-clip", action="store_true")
    args = parser.parse_args()

    config = json.loads(args.config.read_text())
    loss = 0.0
    for curvature in config["curvatures"]:
        position, velocity = 1.0, 0.0
        for _ in range(config["steps"]):
            gradient = curvature * (position + args.momentum * velocity if args.nesterov else position)
            if args.clip:
                gradient = max(-10, min(10, gradient))
            velocity = args.momentum * velocity - args.lr * gradient
            position += velocity
        loss += curvature * position**2 / 2
    print(f"loss {loss:.6f} on {f'gpu {args.gpu}' if args.gpu else 'the cpu'}")


if __name__ == "__main__":
    main()
