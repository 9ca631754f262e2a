# @package _global_
sweep: unimodality
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      fork: [env=fork, "method=qvirl,qvirl_mixture,avril,avril_mixture,avril_ddpg", "seed=0,1,2"]
      one_peak: [env=fork, ++env.kwargs.symmetry=0.0, "seed=0,1,2"]
      two_goals: [job=two_goals, "seed=0,1,2"]
      locomotion:
        - env=halfcheetah,hopper,walker2d,ant,humanoid
        - method=qvirl,qvirl_mixture
        - demos.trajectories=1
        - seed=0,1,2
