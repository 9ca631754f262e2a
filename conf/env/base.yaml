_target_: experiments.tasks.simulation.simulator.Simulator
id: ???
kwargs: {}  # for gymnasium.make, as in +env.kwargs.ctrl_cost_weight=0.2
mass: 1.0  # these multiply those of every part of a MuJoCo model
friction: 1.0
# +env.reward='[{of: forward velocity, weight: -1}]' replaces the reward. See docs/evaluation.md.
