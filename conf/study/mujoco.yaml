# @package _global_
# The headline comparison. Every method has its tuned settings, and seeds from 100 did the tuning.
sweep: mujoco
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      one:
        - &tasks env=halfcheetah,hopper,walker2d,ant,humanoid
        - &offline method=qvirl,bc,avril,avril_ddpg
        - &one demos.trajectories=1
        - &five seed=0,1,2,3,4
      ten: [*tasks, *offline, demos.trajectories=10, *five]
      hundred: [*tasks, *offline, &hundred demos.transitions=100, *five]
      controls: [*tasks, "method=qvirl_no_prior,bc_ensemble", *one, &three "seed=0,1,2"]
      no_prior_ten: [*tasks, method=qvirl_no_prior, demos.trajectories=10, *three]
      no_auxiliary: [*tasks, auxiliary=none, *one, *three]
      valuewalk: [*tasks, method=valuewalk, *one, *three]
      practice: [*tasks, auxiliary.transitions=110000, *hundred, *three]
      online: [*tasks, "method=sqil_ddpg,airl_ddpg", ++method.agent.steps=110000, *hundred, *three]
