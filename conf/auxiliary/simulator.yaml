_target_: experiments.tasks.data.auxiliary.AuxiliarySource
path: null  # a file to use in place of the simulator
transitions: 150000  # the budget of simulator steps
kinds: [practice, perturbed, draws]  # the kinds of episode that share it
