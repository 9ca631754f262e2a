defaults: [ddpg, _self_]
learner:
  td3: true
  tau: 0.04  # its targets move on every second update
