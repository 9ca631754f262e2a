# @package _global_
# The headline's runs from ten trajectories, with the winners of `tuning_ten`.
sweep: retuned
demos:
  trajectories: 10
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      env: halfcheetah,hopper,walker2d,ant,humanoid
      seed: 0,1,2,3,4
    parts:
      qvirl: [method=qvirl, method.features.activation=relu, method.model.learning_rate=0.0015]
      bc: [method=bc]
      avril: [method=avril]
      avril_ddpg: [method=avril_ddpg_tuned, method.learning_rate=0.005]
