# The winner of AVRIL's tuning on one trajectory. It is not the default, since it fails Pendulum.
defaults: [avril, _self_]
features:
  activation: elu
