# What the off-policy agents share.
_target_: qvirl.practice.off_policy.OffPolicyAgent
steps: 300000
random_steps: 5000
batch_size: 256
envs: 1  # stepped side by side
steps_per_round: 50
updates_per_round: null  # null: as many as steps
n_step: 1  # steps of real reward in each target
standardise: true  # observations, by their running moments
observed: null  # the agent sees only this many of the first coordinates; null: all
settling_share: 0.3  # the learning rate falls to zero over this last share of the steps
buffer_size: 1000000
checkpoint_every: 10000
refill_steps: 20000  # before updates go on, when resuming from weights alone
