# @package _global_
# The reward model with one thing changed at a time, on a world of each planar body.
sweep: sensitivity
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      worlds: [job=ablations, "env.world=0,1,2"]
