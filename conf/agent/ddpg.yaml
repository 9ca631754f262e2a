defaults: [off_policy, _self_]
name: ddpg
learner:
  _target_: baselines.agents.ddpg.DDPG
  td3: false  # twin critics, smoothed targets and a delayed actor
  actor_width: 128
  critic_width: 256
  layer_norm: false  # in the critics
  learning_rate: 0.001
  gamma: ${oc.select:gamma,0.99}
  tau: 0.005
  exploration: 0.1  # the noise's sd, in half-widths of the action bounds
