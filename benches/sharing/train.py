"""A small policy network that acts and learns as in PPO. It notes when it made each report."""

import argparse
import os
import time
from pathlib import Path

import torch

from tune_client import report

ENVIRONMENTS, ROLLOUT, OBSERVATIONS, ACTIONS = 16, 128, 32, 4


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int)
    parser.add_argument("--width", type=int)
    parser.add_argument("--ballast", type=int, default=0, help="the percentage of the card's memory that it takes")
    parser.add_argument("--repeat", type=int)
    args = parser.parse_args()
    device = os.environ["TUNE_DEVICE"]
    size = args.ballast and torch.cuda.mem_get_info()[1] * args.ballast // 100
    ballast = torch.empty(size, dtype=torch.uint8, device=device)
    layers = [torch.nn.Linear(OBSERVATIONS, args.width), torch.nn.Tanh(), torch.nn.Linear(args.width, args.width)]
    policy = torch.nn.Sequential(*layers, torch.nn.Tanh(), torch.nn.Linear(args.width, ACTIONS)).to(device)
    optimizer = torch.optim.Adam(policy.parameters())
    state, effects = torch.randn(ENVIRONMENTS, OBSERVATIONS), torch.randn(ACTIONS, OBSERVATIONS)

    with (Path(os.environ["TUNE_DIR"]) / "times").open("a", buffering=1) as times:
        for step in range(ENVIRONMENTS * ROLLOUT, args.steps + 1, ENVIRONMENTS * ROLLOUT):
            seen = []
            for _ in range(ROLLOUT):
                seen.append(state)
                with torch.no_grad():
                    action = policy(state.to(device)).argmax(1).cpu()
                state = torch.tanh(state + effects[action])
            states = torch.cat(seen).to(device)
            for batch in states.chunk(4) * 4:
                loss = (policy(batch) - batch[:, :ACTIONS]).square().mean()
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            print(time.time(), ENVIRONMENTS * ROLLOUT, file=times)
            report(-loss.item(), step)
    del ballast


if __name__ == "__main__":
    main()
