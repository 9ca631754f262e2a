# @package _global_
# The same practice, for the same steps, with each learner.
sweep: learners
demos:
  trajectories: 1
auxiliary:
  transitions: 100000
  kinds: [practice]
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      library:
        - apprentice.learner=sac,naf
        - &tasks env=halfcheetah,hopper,walker2d,ant,humanoid
        - &seeds seed=0,1,2
      baselines: ["apprentice=ddpg,td3", *tasks, *seeds]
