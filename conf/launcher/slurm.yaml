# @package _global_
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    name: qvirl
    cpus_per_task: 1
    mem_gb: 4
    timeout_min: 240
    max_num_timeout: 5  # how often a job that runs out of time is queued again, to resume
    partition: null
    account: null
    array_parallelism: 64  # the most jobs that run at once
