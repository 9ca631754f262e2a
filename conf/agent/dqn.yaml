_target_: baselines.agents.off_policy.OffPolicyAgent
name: dqn
steps: 100000
random_steps: 1000
batch_size: 128
steps_per_round: 50  # this many simulator steps, then as many updates
buffer_size: 1000000
checkpoint_every: 10000
learner:
  _target_: baselines.agents.dqn.DQN
  width: 128
  learning_rate: 0.001
  gamma: 0.99
  target_rate: 0.01
  least_exploration: 0.1
  schedule_steps: ${..steps}
