# @package _global_
# Four trials for each method, on a seed that no other study uses. `qvirl tuned` names the winners.
# ValueWalk samples QVIRL's model, and so takes its settings. A mixture takes its quadratic's.
sweep: tuning
seed: 100
demos:
  trajectories: 1
# The reward's control plays no part in the criterion, so it is made cheaply.
control:
  cloning: {steps: 200, decays: [0.1]}
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      qvirl:
        - method=qvirl
        - method.features.activation=elu,relu
        - method.model.cloning.learning_rate=0.01,0.003
      bc:
        - method=bc
        - method.features.activation=elu,relu
        - method.cloning.learning_rate=0.01,0.003
      qvirl_published:
        - method=qvirl_published
        - ++method.beta=3.0,30.0
        - ++method.kl_weight=400.0,20.0
      avril:
        - method=avril
        - method.features.activation=elu,relu
        - ++method.learning_rate=0.005,0.0015
      avril_ddpg:
        - method=avril_ddpg
        - method.features.activation=elu,relu
        - ++method.learning_rate=0.005,0.0015
      sqil:
        - method=sqil
        - ++method.agent.cloning_weight=2.0,8.0
        - ++method.agent.learner.learning_rate=0.002,0.0005
      airl:
        - method=airl
        - ++method.agent.learner.learning_rate=0.002,0.0005
        - ++method.gradient_penalty=10.0,0.3
      sqil_ddpg:
        - method=sqil_ddpg
        - ++method.agent.learner.td3=true,false
        - ++method.agent.learner.learning_rate=0.001,0.0003
      airl_ddpg:
        - method=airl_ddpg
        - ++method.agent.learner.td3=true,false
        - ++method.gradient_penalty=10.0,0.3
