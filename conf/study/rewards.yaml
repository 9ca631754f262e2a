# @package _global_
# Is the true reward found, with honest error bars? None of these seeds or worlds is for tuning.
sweep: rewards
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      tasks:
        - &tasks env=halfcheetah,hopper,walker2d,ant
        - &one demos.trajectories=1
        - &seeds seed=0,1,2
      humanoid: [env=humanoid, *one, *seeds]
      short_tasks: ["env=pendulum,reacher", &ten demos.trajectories=10, *seeds]
      worlds: [env=world, &worlds env.world=range(20), *one]
      tasks_ten: [*tasks, *ten, *seeds]
      tasks_hundred: [*tasks, &hundred demos.transitions=100, *seeds]
      worlds_ten: [env=world, *worlds, *ten]
      worlds_hundred: [env=world, *worlds, *hundred]
