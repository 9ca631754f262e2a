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
  qvirl: {_target_: qvirl.Elbo}
nuts:
  _target_: qvirl.Nuts
