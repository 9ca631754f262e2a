# @package _global_
sweep: practice
demos:
  transitions: 100
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      halfcheetah: [apprentice=practice, "seed=0,1,2"]
      short:
        - apprentice=practice
        - &short apprentice.agent.steps=100000
        - env=halfcheetah,hopper,walker2d,ant,humanoid
        - seed=0,1,2
      cloning: [method=bc, "env=halfcheetah,hopper,walker2d,ant,humanoid", "seed=0,1,2"]
      scores: [apprentice=practice, *short, "apprentice.reward.score=distance,mean,sd", "seed=0,1,2"]
      no_fit: [apprentice=practice, *short, apprentice.reward.from_posterior=false, "seed=0,1,2"]
      no_refit: [apprentice=practice, *short, apprentice.reward.refit_every=null, "seed=0,1,2"]
