# @package _global_
# One world with a known answer, and every engine on one model of it. The seed picks the world.
_target_: experiments.jobs.studies.calibration.WorldJob
name: engines

env:
  _target_: experiments.tasks.worlds.kinds.WorldKind
  id: gp  # or noisy, lq, choice or obstacle
  episodes: 40

features: network  # or quadratic
model:
  _target_: qvirl.ModelSettings
gaussians:
  laplace: {_target_: qvirl.Elbo, steps: 0}
  max_mean: {_target_: qvirl.Elbo}
  moments: {_target_: qvirl.Elbo, state_value: moments}
nuts:
  _target_: qvirl.Nuts
# The published covariance. It is given the world's prior, beta and gamma. Null leaves it out.
kernel:
  _target_: baselines.published.method.PublishedQVIRL
  kl_weight: 1500.0
  nugget: 0.3
  steps: 10000
  learning_rate: 0.002
