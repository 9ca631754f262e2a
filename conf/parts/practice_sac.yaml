# The learner that practises by default.
_target_: qvirl.practice.sac.SAC
actor_width: 128
critic_width: 128
learning_rate: 0.002
gamma: 0.98
tau: 0.02
layer_norm: true
initial_temperature: 0.02
target_entropy: -1.0
critics: 1
backup_entropy: false
actor_stride: 2
