_target_: qvirl.GPPrior
mean:
  _target_: qvirl.QuadraticMean
  constant: 0.0
  state_cost: 0.0
  action_cost: 0.0
kernel:
  _target_: qvirl.RBFKernel
  scale: 1.0
  lengthscale: null  # one number, or one for each of [observation, action]; null chooses them
  smoothness: 1.0  # multiplies the chosen lengths
