# @package _global_
sweep: reproduction
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      avril_tuning: [job=gridworld, name=avril_tuning, tabular@methods=avril_tuning, "seed=range(1000,1010)"]
      gridworlds: [job=gridworld, seed=range(100)]
      exactness: [job=gridworld, name=exactness, tabular@methods=exact, seed=range(5)]
      control:
        - env=cartpole,acrobot
        - method=qvirl,valuewalk,qvirl_published,bc
        - demos.trajectories=1,7
        - seed=0,1,2
