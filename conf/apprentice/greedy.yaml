# @package _global_
# The fitted policy itself acts.
apprentice: null
