# @package _global_
# For `qvirl expert`.
sweep: agents
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      pendulum: [env=pendulum, "agent=naf,ddpg,td3,sac", agent.steps=20000, "seed=0,1,2"]
      halfcheetah: [env=halfcheetah, "agent=td3,ddpg,naf", agent.steps=100000, "seed=0,1,2"]
      a3c: ["env=cartpole,inverted_pendulum", agent=a3c, "seed=0,1,2"]
