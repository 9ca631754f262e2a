# The winner of cloning's tuning on one trajectory. `bc` itself is QVIRL's first stage.
defaults: [bc, _self_]
cloning:
  learning_rate: 0.003
