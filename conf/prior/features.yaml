# A weighted sum of your own features.
_target_: experiments.runs.own_priors.own_features
features: ???  # MODULE.FUNCTION, from (observations, actions) to shape (n, k)
names: null  # one for each feature
mean: 0.0  # of each weight: one number, or k
sd: 1.0
sparse: false  # whether most weights are expected to equal their means
