defaults: [samplers, _self_]
qvirl_clark: {_partial_: true, _target_: qvirl.tabular.fit_qvirl, maximum: clark}
qvirl_max_mean: {_partial_: true, _target_: qvirl.tabular.fit_qvirl, maximum: max_mean}
avril: {_partial_: true, _target_: qvirl.tabular.fit_avril, constraint: 0.165}
avril_tuned: {_partial_: true, _target_: qvirl.tabular.fit_avril, constraint: 0.01}
prior: {_partial_: true, _target_: experiments.jobs.studies.controls.ignore_demonstrations}
