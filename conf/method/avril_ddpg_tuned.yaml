# The winner of AVRIL-DDPG's tuning on one trajectory. The default does better on Pendulum.
defaults: [avril_ddpg, _self_]
features:
  activation: relu
