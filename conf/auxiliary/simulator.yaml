_target_: experiments.tasks.data.auxiliary.AuxiliarySource
path: null  # a file to use in place of the simulator
transitions: 8000
noise: 0.5  # the largest sd of the action noise, in half-widths of the bounds
