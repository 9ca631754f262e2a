defaults:
  - /parts/model@_here_
  - _self_

_target_: experiments.jobs.engines.ValueWalk
name: valuewalk
nuts:
  _target_: qvirl.Nuts
  chains: 4
  warmup: 150
  draws: 300
  max_draws: 4000  # the budget: chains that have not mixed by then fail the run
  r_hat: 1.05
  ess: 200.0
  target_acceptance: 0.8
  max_tree_depth: 8
