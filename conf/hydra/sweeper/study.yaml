_target_: hydra_plugins.qvirl_study.StudySweeper
parts: ???
only: null  # the names of the parts to run; by default, all
