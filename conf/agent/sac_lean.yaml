# SAC for the most return in a CPU minute: small networks, few updates, and targets that look ahead.
defaults: [sac, _self_]
name: sac_lean
steps: 500000
updates_per_round: 10
n_step: 3
checkpoint_every: 50000
learner:
  critic_width: 128
  layer_norm: true
  tau: 0.02
  initial_temperature: 0.2
