# The model that QVIRL and ValueWalk share.
defaults:
  - /prior: sparse
  - network@features
  - cloning@model.cloning
  - _self_

beta: null  # null estimates it
gamma: 0.95
form: saturating  # or squashed
components: 1  # the peaks that Q may have in the action
features:
  landmarks: 256  # the most radial functions in Q's basis
model:
  _target_: qvirl.ModelSettings
  steps: 15  # the most rounds of policy iteration
  evaluation_size: 4000  # the transitions on which the Bellman equation is solved
  comparisons: 120.0  # how many independent comparisons the auxiliary segments count as
  bellman: true  # false leaves out the likelihood of the expert's actions
