defaults:
  - common
  - job: imitation
  - _self_
