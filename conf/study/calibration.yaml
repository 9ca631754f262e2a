# @package _global_
sweep: calibration
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      obstacle: [job=world, env.id=obstacle, env.episodes=50, seed=range(4)]
      gp: [job=world, env.id=gp, seed=range(20)]
      noisy: [job=world, env.id=noisy, seed=range(20)]
      lq: [job=world, env.id=lq, seed=range(4)]
      choice: [job=world, env.id=choice, seed=range(6)]
