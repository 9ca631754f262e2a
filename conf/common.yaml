seed: 0

# Names the folder of a sweep (-m), and its group in wandb.
sweep: sweep

wandb:
  _target_: experiments.runs.tracking.Tracking
  mode: offline  # or online, or disabled
  project: qvirl
  entity: null
  group: ${sweep}

hydra:
  run:
    dir: runs/${now:%Y-%m-%d_%H-%M-%S}_${run_name:}
  sweep:
    dir: runs/${sweep}
    # The name ends in a hash of the settings, data and code, so a job run again finds its result.
    subdir: ${run_name:}
  # Hydra would overwrite this folder even for a finished run. config.yaml takes its place.
  output_subdir: null
  job:
    name: run
  job_logging:
    formatters:
      simple:
        format: "%(asctime)s %(levelname)s %(message)s"
        datefmt: "%H:%M:%S"
    handlers:
      console:
        stream: ext://sys.stderr
      file:
        encoding: utf-8
    loggers:
      jax:
        level: WARNING
      fontTools:
        level: WARNING
  help:
    app_name: qvirl
