# @package _global_
# The apprentice's return, beside cloning and the online baselines, which get as many steps in all.
sweep: practice
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      one:
        - &methods method=qvirl,bc,sqil,airl
        - &tasks env=halfcheetah,hopper,walker2d,ant,humanoid
        - demos.trajectories=1
        - &seeds seed=0,1,2
      hundred: [*methods, *tasks, demos.transitions=100, *seeds]
      longer: ["env=ant,humanoid", demos.trajectories=1, auxiliary.transitions=400000, *seeds]
      pendulum: [env=pendulum, demos.trajectories=3, *seeds]
