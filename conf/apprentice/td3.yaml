defaults: [ddpg, _self_]
learner:
  td3: true
  tau: 0.06  # its targets move on every second update
