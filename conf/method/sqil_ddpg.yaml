defaults:
  - /parts/online@_here_
  - /parts/practice_ddpg@agent.learner
  - _self_

_target_: baselines.online.sqil.SQIL
name: sqil_ddpg
agent:
  demo_share: 0.5
