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
  _target_: baselines.published.method.PublishedQVIRL
  name: qvirl_published
  beta: 3.0
  gamma: 0.95
  maximum: clark
  kl_weight: 400.0
  nugget: 0.01
  hidden:
  - 4
  embedding_size: 1
  steps: 50
  batch_size: 4
  learning_rate: 0.001
  weight_decay: 0.001
env:
  _target_: experiments.simulation.simulator.Simulator
  id: Pendulum-v1
  kwargs:
    max_episode_steps: 12
demos:
  _target_: experiments.data.demonstrations.DemonstrationSource
  path: null
  expert: expert
  trajectories: 2
  transitions: null
  noise: 0.1
  beta: 3.0
auxiliary:
  _target_: experiments.data.auxiliary.AuxiliarySource
  path: null
  transitions: 24
  noise: 0.5
control:
  features:
    _target_: qvirl.Features
    hidden:
    - 4
    activation: elu
  cloning:
    _target_: qvirl.Cloning
    steps: 100
    batch_size: 128
    learning_rate: 0.01
    folds: 2
    decays:
    - 0.1
  _target_: baselines.behaviour_cloning.BehaviourCloning
  name: bc
  form: saturating
_target_: experiments.commands.fit.FitJob
evaluation:
  _target_: experiments.evaluation.protocol.Evaluation
  episodes: 2
  mixed_episodes: 2
  mixed_episode_length: 250
  segment_length: 4
