valuewalk: {_partial_: true, _target_: qvirl.tabular.fit_valuewalk}
no_determinant: {_partial_: true, _target_: experiments.jobs.studies.controls.fit_without_determinant}
