_target_: baselines.agents.off_policy.OffPolicyAgent
name: sac
steps: 300000
random_steps: 5000
batch_size: 256
steps_per_round: 50  # this many simulator steps, then as many updates
buffer_size: 1000000
checkpoint_every: 10000
learner:
  _target_: baselines.agents.sac.SAC
  actor_width: 128
  critic_width: 256
  learning_rate: 0.001
  gamma: 0.99
  target_rate: 0.005
