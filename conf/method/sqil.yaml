defaults:
  - /parts/online@_here_
  - /parts/practice_sac@agent.learner
  - _self_

_target_: baselines.online.sqil.SQIL
name: sqil
agent:
  demo_share: 0.5
  learner:
    learning_rate: 0.0005
