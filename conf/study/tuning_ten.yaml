# @package _global_
# The same trials again for the headline's offline methods, from ten trajectories of each task.
defaults: [tuning, _self_]
sweep: tuning_ten
demos:
  trajectories: 10
hydra:
  sweeper:
    only: [qvirl, bc, avril, avril_ddpg]
    params:
      env: halfcheetah,hopper,walker2d,ant,humanoid
