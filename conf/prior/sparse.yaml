_target_: qvirl.SparsePrior
terms: 3.0  # how many terms are expected to matter; null gives a Gaussian prior on all of them
remainder: null  # the size of the smooth part; null lets the data choose it
