# @package _global_
# Is the true reward found, with honest error bars, where it is not a reward for running forwards?
sweep: rewards
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      worlds: [env=world, &worlds env.world=range(20), demos.trajectories=1]
      short_tasks: ["env=pendulum,reacher", &ten demos.trajectories=10, "seed=0,1,2"]
      worlds_ten: [env=world, *worlds, *ten]
      worlds_hundred: [env=world, *worlds, demos.transitions=100]
