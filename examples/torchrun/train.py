"""Fits a small network to a sine wave on several ranks: one GPU each, or CPUs where there are none."""

import argparse
import os

import torch
from torch import distributed, nn

import tune_client


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--width", type=int, default=32)
    parser.add_argument("--steps", type=int, default=900)
    args = parser.parse_args()

    on_gpu = torch.cuda.is_available()
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if on_gpu else "cpu")
    if on_gpu:
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if on_gpu else "gloo")
    torch.manual_seed(tune_client.seed() * distributed.get_world_size() + distributed.get_rank())
    layers = nn.Sequential(nn.Linear(1, args.width), nn.Tanh(), nn.Linear(args.width, 1))
    model = nn.parallel.DistributedDataParallel(layers.to(device))
    optimizer = torch.optim.Adam(model.parameters(), lr=args.lr)

    for step in range(1, args.steps + 1):
        inputs = torch.rand(256, 1, device=device) * 6 - 3
        loss = nn.functional.mse_loss(model(inputs), inputs.sin())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

        if step % 10 == 0:
            # Only rank 0 is recorded, and only it hears the verdict. Passing that on lets all ranks end together.
            stop = [tune_client.should_stop(loss, step)]
            distributed.broadcast_object_list(stop, src=0)
            if stop[0]:
                break
    print(f"rank {distributed.get_rank()} ended at step {step}")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
