# No simulator: the fit and its evaluation use files alone.
_target_: experiments.tasks.simulation.no_simulator.NoSimulator
id: none
action_bounds: null  # [low, high]; by default, wherever the file's actions pile up
action_count: null  # of discrete actions; by default, as many as the file's indices suggest
