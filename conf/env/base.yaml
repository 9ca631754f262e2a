_target_: experiments.simulation.simulator.Simulator
id: ???
kwargs: {}  # for gymnasium.make, as in +env.kwargs.ctrl_cost_weight=0.2
