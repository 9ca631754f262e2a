# @package _global_
# The apprentice in the cases that the headline comparison leaves out.
sweep: practice
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      pendulum: [env=pendulum, demos.trajectories=3, &seeds "seed=0,1,2"]
      longer:
        - env=halfcheetah,hopper,walker2d,ant,humanoid
        - demos.transitions=100
        - auxiliary.transitions=300000
        - auxiliary.kinds=[practice]
        - *seeds
