# @package _global_
# What `qvirl review` runs. The slowest jobs come first, so that parallel ones end together.
sweep: review
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      engines:
        - method=valuewalk,qvirl
        - demos.trajectories=1
        - seed=0,1,2
      baselines: ["method=avril,bc", demos.trajectories=1, "seed=0,1,2"]
      exact:
        - job=world
        - env.id=lq
        - features=quadratic
        - ~gaussians.laplace
        - seed=0,1,2
