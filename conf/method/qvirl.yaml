defaults:
  - /parts/model@_here_
  - _self_

_target_: experiments.jobs.engines.QVIRL
name: qvirl
elbo:
  _target_: qvirl.Elbo
  state_value: max_mean  # or moments
  steps: null  # 60 for max_mean and 500 for moments; 0 stops at the Laplace approximation
  pairs: 4
  learning_rate: null  # 0.05 for max_mean and 0.005 for moments
