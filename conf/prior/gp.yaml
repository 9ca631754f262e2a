# A Gaussian process with a mean or a kernel of your own, each named as MODULE.FUNCTION.
_target_: experiments.runs.own_priors.own_process
mean: null  # from (observations, actions) to shape (n,); null is zero
kernel: null  # from (z1, z2) to shape (n, m); null is the RBF kernel
