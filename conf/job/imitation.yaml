# @package _global_
defaults:
  - /method: qvirl
  - /demos: default
  - /auxiliary: simulator
  # The clone whose log density is the control for a learned reward.
  - /method@control: bc
  - /apprentice: practice
  - _self_
  # Last, so that a task can change the settings above.
  - /env: halfcheetah

_target_: experiments.jobs.fit.FitJob

control:
  cloning:
    folds: 2

evaluation:
  _target_: experiments.evaluation.protocol.Evaluation
  episodes: 10
  mixed_episodes: 20
  mixed_episode_length: 250
  segment_length: 25
