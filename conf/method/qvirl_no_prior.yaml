defaults: [qvirl, _self_]
_target_: experiments.qvirl_method.NoRewardPrior
name: qvirl_no_prior
