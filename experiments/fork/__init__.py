"""A task whose expert may pass an obstacle on either side. Importing this registers it."""

import gymnasium as gym

FORK = "qvirl/Fork-v0"

gym.register(FORK, "experiments.fork.environment:ForkEnv", max_episode_steps=20)
