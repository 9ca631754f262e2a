# @package _global_
# Easy tasks and published figures, so that a poor score elsewhere is the method's and not a bug.
sweep: baselines
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      offline: ["method=avril,avril_ddpg", env=pendulum, "seed=0,1,2"]
      online: ["method=sqil_ddpg,airl_ddpg", env=pendulum, ++method.agent.steps=20000, "seed=0,1,2"]
      discrete:
        - method=avril
        - auxiliary=none
        - env=cartpole,acrobot
        - demos.trajectories=1,7
        - seed=0,1,2
      hopper: ["method=sqil_ddpg,airl_ddpg", env=hopper, demos.trajectories=4, "seed=0,1,2"]
