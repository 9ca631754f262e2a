# @package _global_
sweep: practice
demos:
  transitions: 100
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      practice: [apprentice=practice, "env=halfcheetah,hopper,walker2d,ant,humanoid", "seed=0,1,2"]
      cloning: [method=bc, "env=halfcheetah,hopper,walker2d,ant,humanoid", "seed=0,1,2"]
      scores: [apprentice=practice, "apprentice.reward.score=distance,mean,sd", "seed=0,1,2"]
      no_fit: [apprentice=practice, apprentice.reward.from_posterior=false, "seed=0,1,2"]
      no_refit: [apprentice=practice, apprentice.reward.refit_every=null, "seed=0,1,2"]
