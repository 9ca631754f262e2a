_target_: hydra_plugins.qvirl_study.StudySweeper
parts: {}  # each is a list of overrides
only: null  # the names of the parts to run; by default, all
params: null  # overrides for every part, as in Hydra's own sweeper
