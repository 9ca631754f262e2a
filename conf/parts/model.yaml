# The model that QVIRL and ValueWalk share.
defaults:
  - /prior: rbf
  - network@features
  - cloning@model.cloning
  - _self_

beta: null  # null estimates it
gamma: 0.95
form: saturating  # or squashed
components: 1  # the peaks that Q may have in the action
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
