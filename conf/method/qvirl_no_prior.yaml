defaults: [qvirl, _self_]
_target_: experiments.jobs.engines.NoRewardPrior
name: qvirl_no_prior
