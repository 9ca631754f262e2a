defaults:
  - /agent@agent: td3
  - _self_

_target_: baselines.practice.apprentice.Practice
name: practice
cloning_weight: 0.1  # of the actor's squared error on the demonstrations
episode_length: 300
reward:
  _target_: baselines.practice.rewards.RewardSettings
  score: pessimistic  # or the ablations: mean, sd, distance
  risk: 0.5  # the sds taken from the mean
  from_posterior: true  # false leaves out what the fit learned of the reward
  refit_every: 5000  # steps between updates on the apprentice's own states; null for none
  contrast_scale: 20.0  # the prior sd of that update, in log odds
  contrast_length: 2.0  # its length scale, in multiples of the default prior's
agent:
  steps: 350000
  random_steps: 0
  batch_size: 128
  steps_per_round: 250
  updates_per_round: 150
  n_step: 3
  standardise: false
  learner:
    actor_width: 64
    critic_width: 128
    layer_norm: true
    learning_rate: 0.002
    gamma: 0.98
    tau: 0.02
    exploration: 0.15
