_target_: experiments.data.auxiliary.AuxiliarySource
path: null  # an .npz file to use in place of the simulator
transitions: 8000
noise: 0.5  # the largest sd of the action noise, in half-widths of the bounds
