# @package _global_
# One set of auxiliary episodes, and the reward's posterior under each change to the model.
defaults:
  - /demos: default
  - /apprentice: practice
  - _self_
  - /env: world

_target_: experiments.jobs.studies.ablations.AblationJob
name: ablations

demos:
  trajectories: 1
  held_out_trajectories: 1
comparisons: [0, 30, 480]  # the default is 120, and 0 leaves only the likelihood of actions
