# AIRL, whose own settings are its discriminator's.
_target_: baselines.online.airl.AIRL
width: 100
learning_rate: 0.001
gradient_penalty: 10.0
