# @package _global_
# One two-goal world, and several methods. They are given its beta and gamma, and its prior.
defaults:
  - /method@methods.qvirl: qvirl
  - /method@methods.valuewalk: valuewalk
  - /method@methods.avril_ddpg: avril_ddpg
  - _self_

_target_: experiments.jobs.studies.two_goals.TwoGoalJob
name: posteriors

env:
  id: two_goals
  episodes: 20
