# @package _global_
# Four trials for each method of the headline comparison, on a seed that no other study uses.
# `qvirl tuned` names the winners. ValueWalk samples QVIRL's model, and so takes its settings.
sweep: tuning
seed: 100
demos:
  trajectories: 1
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      qvirl:
        - method=qvirl
        - &tasks env=halfcheetah,hopper
        - apprentice.cloning_weight=2.0,20.0
        - apprentice.episode_length=300,100
      sqil:
        - method=sqil
        - *tasks
        - method.agent.cloning_weight=2.0,20.0
        - method.agent.learner.learning_rate=0.002,0.0005
      airl:
        - method=airl
        - *tasks
        - method.agent.cloning_weight=2.0,20.0
        - method.gradient_penalty=10.0,0.3
      bc:
        - method=bc
        - *tasks
        - &activations method.features.activation=elu,relu
        - method.cloning.learning_rate=0.01,0.003
      avril: [method=avril, *tasks, *activations, &rates "method.learning_rate=0.005,0.0015"]
      avril_ddpg: [method=avril_ddpg, *tasks, *activations, *rates]
