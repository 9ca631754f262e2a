defaults:
  - /parts/avril@_here_
  - _self_

_target_: baselines.avril.method.AVRILDDPG
name: avril_ddpg
samples: 12  # actions that estimate each normaliser
learning_rate: 0.005
