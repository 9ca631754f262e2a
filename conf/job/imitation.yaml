# @package _global_
defaults:
  - /method: qvirl
  - /env: halfcheetah
  - /demos: default
  - /auxiliary: simulator
  # The clone whose log density is the control for a learned reward.
  - /method@control: bc
  - _self_

_target_: experiments.commands.fit.FitJob

control:
  cloning:
    folds: 2

evaluation:
  _target_: experiments.evaluation.protocol.Evaluation
  episodes: 10
  mixed_episodes: 20
  mixed_episode_length: 250
  segment_length: 25
