defaults:
  - /prior: rbf
  - /parts/network@features
  - /parts/cloning@model.cloning
  - _self_

_target_: experiments.qvirl_method.QVIRL
name: qvirl
beta: null  # null estimates it
gamma: 0.95
form: saturating  # or squashed
features:
  landmarks: 64
  nugget: 0.004
  weight_precision: 0.0001
  value_decay: 1.0
model:
  _target_: qvirl.ModelSettings
  steps: 2500
  learning_rate: 0.005
  evaluation_size: 1000
elbo:
  _target_: qvirl.Elbo
  state_value: max_mean  # or moments
  steps: null  # 60 for max_mean and 500 for moments; 0 stops at the Laplace approximation
  pairs: 4
  learning_rate: 0.05
