defaults: [off_policy, _self_]
name: sac
learner:
  _target_: qvirl.practice.sac.SAC
  actor_width: 128
  critic_width: 256
  layer_norm: false  # in the critics
  learning_rate: 0.001
  gamma: ${oc.select:gamma,0.99}
  tau: 0.005
  initial_temperature: 1.0
  target_entropy: -1.0  # for each action dimension
