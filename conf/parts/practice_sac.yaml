# The learner that practises by default.
_target_: qvirl.practice.sac.SAC
actor_width: 128
critic_width: 128
learning_rate: 0.002
gamma: 0.98
tau: 0.03
layer_norm: true
initial_temperature: 0.02
target_entropy: -0.7
backup_entropy: false
actor_stride: 2
