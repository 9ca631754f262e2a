defaults:
  - /parts/model@_here_
  - _self_

_target_: experiments.jobs.engines.QVIRL
name: qvirl
elbo:
  _target_: qvirl.Elbo
  state_value: max_mean  # or moments
  steps: 4  # 0 stops at Laplace's approximation
  pairs: 8
  learning_rate: 0.7
