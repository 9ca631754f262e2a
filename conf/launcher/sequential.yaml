# @package _global_
# One job after another: Hydra's default launcher.
