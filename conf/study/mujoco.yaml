# @package _global_
# The headline comparison. Online methods have the same budget of simulator steps, and offline
# methods the same auxiliary episodes.
sweep: mujoco
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      one:
        - &online method=qvirl,valuewalk,sqil,airl
        - &tasks env=halfcheetah,hopper,walker2d,ant,humanoid
        - &one demos.trajectories=1
        - &five seed=0,1,2,3,4
      ten: [*online, *tasks, &ten demos.trajectories=10, &three "seed=0,1,2"]
      hundred: [*online, *tasks, &hundred demos.transitions=100, *three]
      offline_one:
        - &offline method=qvirl,valuewalk,avril,avril_ddpg,bc
        - &shared auxiliary=offline
        - *tasks
        - *one
        - *five
      offline_ten: [*offline, *shared, *tasks, *ten, *three]
      offline_hundred: [*offline, *shared, *tasks, *hundred, *three]
      controls: ["method=qvirl_no_prior,bc_ensemble", *tasks, *one, *three]
