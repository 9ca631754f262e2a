defaults:
  - /parts/online@_here_
  - /parts/practice_sac@agent.learner
  - /parts/discriminator@_here_
  - _self_

name: airl
