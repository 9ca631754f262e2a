# @package _global_
# QVIRL on ten HalfCheetah trajectories, with one thing changed at a time.
sweep: sensitivity
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      default: [&seeds "seed=0,1,2"]
      beta: ["method.beta=0.5,50.0", *seeds]  # it is estimated at about 6
      gamma: ["method.gamma=0.8,0.99", *seeds]
      lengths: ["method.prior.kernel.smoothness=0.33,3.0", *seeds]
      evaluation_set: ["method.model.evaluation_size=250,2000", *seeds]
      noisy: [demos.noise=0.3, *seeds]
      mediocre: [demos.expert=runs/mediocre, *seeds]  # the manual gives the command that trains it
