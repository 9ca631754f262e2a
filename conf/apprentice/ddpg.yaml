defaults:
  - practice
  - /parts/practice_ddpg@learner
  - _self_
