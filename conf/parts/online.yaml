# What SQIL and AIRL share with the apprentice's practice, which is everything but the reward.
defaults:
  - /agent@agent: off_policy
  - /method@clone: bc
  - _self_

agent:
  name: ${..name}
  steps: 150000
  random_steps: 4000  # of the clone, with noise
  batch_size: 128
  steps_per_round: 200
  updates_per_round: 100
  n_step: 3
  standardise: false  # the inputs are chosen and scaled once, after the random steps
  settling_share: 0.33
  envs: 4
  episode_length: 300
  actor_rate_share: 0.2
  warmup_rounds: 10
  demo_share: 0.25
  cloning_weight: 2.0
  refit_every: 2000  # steps between relabellings of the buffer by AIRL's discriminator
