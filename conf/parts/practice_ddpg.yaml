# DDPG, with the networks and rates of the learner that practises by default.
_target_: baselines.agents.ddpg.DDPG
td3: false
actor_width: 128
critic_width: 128
layer_norm: true
learning_rate: 0.002
gamma: 0.98
tau: 0.03
exploration: 0.2
