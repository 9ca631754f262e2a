# @package _global_
sweep: active
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      steps: [job=grid_queries, seed=range(40)]
      episodes: [job=grid_queries, ++env.length=5, ++rounds=6, seed=range(40)]
      halfcheetah: [job=queries, "seed=0,1,2"]
