defaults: [off_policy, _self_]
name: naf
learner:
  _target_: qvirl.practice.naf.NAF
  width: 200
  layer_norm: true
  learning_rate: 0.001
  gamma: ${oc.select:gamma,0.99}
  tau: 0.005
  exploration: 0.2  # the noise's root mean square, in half-widths of the action bounds
