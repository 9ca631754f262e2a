defaults:
  - common
  - job: imitation
  - launcher: sequential
  - _self_
  - override hydra/sweeper: study
