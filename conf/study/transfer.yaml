# @package _global_
# For `qvirl expert`: agents trained from scratch, on the true reward and on one that QVIRL learned.
defaults:
  - override /agent: sac_small

sweep: transfer
gamma: 0.98
evaluation_episodes: 10
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      agents: ["reward=null,runs/teacher", "env.mass=1.0,1.5", "seed=0,1,2"]
