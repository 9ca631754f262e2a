# A passable policy in under a CPU minute. It trains the experts of the MuJoCo worlds.
defaults: [sac_lean, _self_]
name: sac_small
steps: 100000
random_steps: 3000
batch_size: 128
steps_per_round: 100
updates_per_round: 50
envs: 4
learner:
  actor_width: 64
  critic_width: 64
  learning_rate: 0.002
  tau: 0.03
  initial_temperature: 0.05
  target_entropy: -0.5
