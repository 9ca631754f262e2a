seed: 0
sweep: sweep
wandb:
  _target_: experiments.runs.tracking.Tracking
  mode: disabled
  project: qvirl
  entity: null
  group: sweep
methods:
  valuewalk:
    _partial_: true
    _target_: qvirl.tabular.fit_valuewalk
    nuts:
      _target_: qvirl.Nuts
      draws: 100
      ess: 20
      r_hat: 1.2
  qvirl_max_mean:
    _partial_: true
    _target_: qvirl.tabular.fit_qvirl
    maximum: max_mean
  avril:
    _partial_: true
    _target_: qvirl.tabular.fit_avril
    constraint: 0.165
  prior:
    _partial_: true
    _target_: experiments.studies.controls.ignore_demonstrations
_target_: experiments.studies.gridworlds.GridworldJob
name: tabular
env:
  id: gridworld
  size: 2
  episodes: 5
  length: 5
  goals: true
