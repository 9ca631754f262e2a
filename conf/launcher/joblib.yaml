# @package _global_
defaults:
  - override /hydra/launcher: joblib

hydra:
  launcher:
    n_jobs: ${parallel_jobs:}  # one a core, as far as the free memory goes
    batch_size: 1  # finished jobs are skipped in no time, and joblib would then batch the rest
    pre_dispatch: n_jobs
