# @package _global_
sweep: calibration
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      gp: [job=world, env.id=gp, seed=range(20)]
      lq_quadratic: [job=world, env.id=lq, features=quadratic, kernel=null, seed=range(8)]
      lq_network: [job=world, env.id=lq, kernel=null, seed=range(4)]
      choice: [job=world, env.id=choice, kernel=null, seed=range(10)]
      halfcheetah: ["method=qvirl,valuewalk", demos.trajectories=1, "seed=1,2,3"]
