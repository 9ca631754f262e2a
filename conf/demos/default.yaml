_target_: experiments.tasks.data.demonstrations.DemonstrationSource
path: null          # a file, folder, pattern or Minari id; without one, an expert is rolled out
expert: null        # a run folder of `qvirl expert`; by default, the shipped expert
expert_version: 1   # of the shipped expert
trajectories: null  # by default 10 rollouts, or four fifths of a file's episodes
held_out_trajectories: 5  # further rollouts
transitions: null   # this many, drawn at random from one trajectory
noise: 0.1          # sd of the rolled-out expert's noise, in half-widths of the action bounds
beta: 3.0           # the rolled-out expert's rationality, in place of noise, on discrete tasks and the fork
time_limit: null    # for files that do not mark where time ran out; by default, the task's
columns: {}         # names that a file uses, as in +demos.columns.episode=trial
max_gigabytes: 2.0  # a file with more data is refused
