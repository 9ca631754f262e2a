defaults:
  - common
  - agent: sac
  - env: halfcheetah
  - _self_

_target_: experiments.commands.expert.ExpertJob

evaluation_episodes: 20
