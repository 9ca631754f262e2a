valuewalk: {_partial_: true, _target_: qvirl.tabular.fit_valuewalk}
avril_0_003: {_partial_: true, _target_: qvirl.tabular.fit_avril, constraint: 0.003}
avril_0_01: {_partial_: true, _target_: qvirl.tabular.fit_avril, constraint: 0.01}
avril_0_03: {_partial_: true, _target_: qvirl.tabular.fit_avril, constraint: 0.03}
avril_0_1: {_partial_: true, _target_: qvirl.tabular.fit_avril, constraint: 0.1}
avril_0_165: {_partial_: true, _target_: qvirl.tabular.fit_avril, constraint: 0.165}
avril_0_19: {_partial_: true, _target_: qvirl.tabular.fit_avril, constraint: 0.19}
