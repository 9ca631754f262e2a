defaults:
  - /parts/avril@_here_
  - _self_

_target_: baselines.avril.method.AVRIL
name: avril
form: saturating  # or squashed
components: 1  # the peaks that Q may have in the action
features:
  activation: relu
