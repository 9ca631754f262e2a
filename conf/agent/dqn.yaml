defaults: [off_policy, _self_]
name: dqn
steps: 100000
random_steps: 1000
batch_size: 128
standardise: false
settling_share: 0.0  # the learner has a schedule of its own
learner:
  _target_: baselines.agents.dqn.DQN
  width: 128
  learning_rate: 0.001
  gamma: ${oc.select:gamma,0.99}
  tau: 0.01
  least_exploration: 0.1
  schedule_steps: ${..steps}
