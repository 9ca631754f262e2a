seed: 0
sweep: sweep
wandb:
  _target_: experiments.runs.tracking.Tracking
  mode: disabled
  project: qvirl
  entity: null
  group: sweep
method:
  prior:
    _target_: qvirl.GPPrior
    mean:
      _target_: qvirl.QuadraticMean
      constant: 0.0
      state_cost: 0.0
      action_cost: 0.0
    kernel:
      _target_: qvirl.RBFKernel
      scale: 1.0
      lengthscale: null
  features:
    _target_: qvirl.Features
    hidden:
    - 4
    activation: elu
    landmarks: 4
    nugget: 0.004
    weight_precision: 0.0001
    value_decay: 1.0
  model:
    cloning:
      _target_: qvirl.Cloning
      steps: 200
      batch_size: 128
      learning_rate: 0.01
      folds: 5
      decays:
      - 0.02
      - 0.1
      - 0.5
      - 2.5
      - 12.5
    _target_: qvirl.ModelSettings
    steps: 200
    learning_rate: 0.005
    evaluation_size: 1000
  _target_: experiments.qvirl_method.QVIRL
  name: qvirl
  beta: null
  gamma: 0.95
  form: saturating
  elbo:
    _target_: qvirl.Elbo
    state_value: max_mean
    steps: 60
    pairs: 4
    learning_rate: 0.05
env:
  _target_: experiments.simulation.simulator.Simulator
  id: Pendulum-v1
  kwargs:
    max_episode_steps: 12
demos:
  _target_: experiments.data.demonstrations.DemonstrationSource
  path: null
  expert: expert
  trajectories: 3
  transitions: null
  noise: 0.1
auxiliary:
  _target_: experiments.data.auxiliary.AuxiliarySource
  path: null
  transitions: 40
  noise: 0.5
control:
  features:
    _target_: qvirl.Features
    hidden:
    - 4
    activation: elu
  cloning:
    _target_: qvirl.Cloning
    steps: 200
    batch_size: 128
    learning_rate: 0.01
    folds: 2
    decays:
    - 0.02
    - 0.1
    - 0.5
    - 2.5
    - 12.5
  _target_: baselines.behaviour_cloning.BehaviourCloning
  name: bc
  form: saturating
_target_: experiments.commands.fit.FitJob
evaluation:
  _target_: experiments.evaluation.protocol.Evaluation
  episodes: 2
  mixed_episodes: 4
  mixed_episode_length: 250
  segment_length: 4
