defaults:
  - /parts/online@_here_
  - /parts/practice_ddpg@agent.learner
  - /parts/discriminator@_here_
  - _self_

name: airl_ddpg
agent:
  learner:
    td3: true
    tau: 0.06  # its targets move on every second update
