defaults: [samplers, _self_]
policywalk: {_partial_: true, _target_: qvirl.tabular.fit_policywalk}
