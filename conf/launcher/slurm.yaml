# @package _global_
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    name: qvirl
    cpus_per_task: 1
    mem_gb: 4
    timeout_min: 240
    partition: null
    account: null
    array_parallelism: 64  # the most jobs that run at once
