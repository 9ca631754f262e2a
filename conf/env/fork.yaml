# @package _global_
defaults:
  - base@env
  - _self_

env:
  id: qvirl/Fork-v0
  kwargs:
    symmetry: 1.0  # 0 gives the expert one peak at the fork, and 1 two equal ones
# Episodes are about six steps long, so it takes many.
demos:
  trajectories: 400
  held_out_trajectories: 200
  beta: 20.0
evaluation:
  episodes: 100
  mixed_episodes: 200
  segment_length: 3
