defaults:
  - common
  - agent: sac
  - env: halfcheetah
  - launcher: sequential
  - _self_
  - override hydra/sweeper: study

_target_: experiments.jobs.expert.ExpertJob

evaluation_episodes: 20
reward: null  # a run of `qvirl fit`, whose learned reward takes the place of the task's
transfer: false  # true allows a reward that was learned on another task
gamma: ${gamma_of:${reward},0.99}  # a learned reward means what it should only at its own gamma
resume: null  # an earlier run to carry on from
