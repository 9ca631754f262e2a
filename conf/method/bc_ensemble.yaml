defaults: [bc, _self_]
_target_: baselines.ensemble.Ensemble
name: bc_ensemble
members: 5
