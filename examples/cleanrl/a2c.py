"""Advantage actor-critic in one file, in CleanRL's style: tyro flags, and event files under ./runs.

It knows nothing about tuning.
"""

import time
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import torch
import tyro
from torch import nn
from torch.distributions import Categorical
from torch.utils.tensorboard import SummaryWriter


@dataclass
class Args:
    env_id: str = "CartPole-v1"
    """a Gymnasium task with flat observations and discrete actions"""
    seed: int = 1
    cuda: bool = True
    """use a GPU if there is one"""
    total_timesteps: int = 100_000
    learning_rate: float = 1e-3
    num_steps: int = 32
    """environment steps for each update"""
    gamma: float = 0.99
    ent_coef: float = 0.01
    """weight of the entropy bonus"""
    anneal_lr: bool = True
    """lower the learning rate linearly to zero"""


def network(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, outputs))


def main(args: Args) -> None:
    writer = SummaryWriter(f"runs/{args.env_id}__a2c__{args.seed}__{int(time.time())}")
    torch.manual_seed(args.seed)
    device = torch.device("cuda" if args.cuda and torch.cuda.is_available() else "cpu")

    def tensor(values: object) -> torch.Tensor:
        return torch.as_tensor(np.array(values), dtype=torch.float32, device=device)

    env = gym.wrappers.RecordEpisodeStatistics(gym.make(args.env_id))
    observation, _ = env.reset(seed=args.seed)
    actor = network(len(observation), int(env.action_space.n)).to(device)
    critic = network(len(observation), 1).to(device)
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=args.learning_rate)

    rollout = []
    for global_step in range(1, args.total_timesteps + 1):
        with torch.no_grad():
            action = int(Categorical(logits=actor(tensor(observation))).sample())
        following, reward, terminated, truncated, info = env.step(action)
        rollout.append((observation, action, reward))
        observation = following

        if terminated or truncated or len(rollout) == args.num_steps:
            observations, actions, rewards = zip(*rollout)
            rollout = []
            ahead = 0.0 if terminated else critic(tensor(observation)).item()
            returns = []
            for reward in reversed(rewards):
                ahead = reward + args.gamma * ahead
                returns.append(ahead)
            policy = Categorical(logits=actor(tensor(observations)))
            advantages = tensor(returns[::-1]) - critic(tensor(observations)).squeeze(1)
            gain = policy.log_prob(tensor(actions)) * advantages.detach() + args.ent_coef * policy.entropy()
            value_loss = advantages.square().mean()
            if args.anneal_lr:
                optimizer.param_groups[0]["lr"] = args.learning_rate * (1 - global_step / args.total_timesteps)
            optimizer.zero_grad()
            (value_loss - gain.mean()).backward()
            optimizer.step()
            writer.add_scalar("losses/value_loss", value_loss.item(), global_step)

        if terminated or truncated:
            print(f"global_step={global_step}, episodic_return={info['episode']['r']}")
            writer.add_scalar("charts/episodic_return", info["episode"]["r"], global_step)
            observation, _ = env.reset()
    writer.close()


if __name__ == "__main__":
    main(tyro.cli(Args))
