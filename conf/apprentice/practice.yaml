# How the apprentice practises. Its budget is part of auxiliary.transitions.
_target_: qvirl.Practice
learner: sac  # or naf
episode_length: 300
cloning_weight: 2.0  # of the policy's mean squared error on the demonstrations
acts: true  # whether the practised policy becomes the apprentice
