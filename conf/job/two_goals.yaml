# @package _global_
# One two-goal world, and several methods. They are given its beta and gamma, and its prior.
defaults:
  - /method@methods.qvirl_as_default: qvirl
  - /method@methods.qvirl: qvirl
  - /method@methods.qvirl_mixture: qvirl
  - /method@methods.valuewalk: valuewalk
  - /method@methods.avril_ddpg: avril_ddpg
  - _self_

_target_: experiments.jobs.studies.two_goals.TwoGoalJob
name: posteriors

env:
  id: two_goals
  episodes: 20

methods:
  # With the default nugget, the mode prefers a reward of zero, which its network fits exactly.
  qvirl: &slack
    features: {nugget: 1.0, value_decay: 0.01}
    model: {steps: 5000, learning_rate: 0.01, evaluation_size: 300}
  qvirl_mixture: {<<: *slack, components: 2}
  valuewalk: {<<: *slack, nuts: {max_draws: 1000}}
