format_version: 2
seed: 0
sweep: sweep
wandb:
  _target_: Tracking
  mode: disabled
  project: qvirl
  entity: null
  group: sweep
method:
  prior:
    _target_: SparsePrior
    terms: null
    remainder: null
  features:
    _target_: Features
    hidden:
    - 4
    activation: elu
    landmarks: 2
  model:
    cloning:
      _target_: Cloning
      steps: 200
      batch_size: 128
      learning_rate: 0.01
      folds: 2
      decays:
      - 0.1
      peer_steps: 1000
    _target_: ModelSettings
    steps: 15
    evaluation_size: 30
    comparisons: 120.0
    bellman: true
  beta: null
  gamma: 0.95
  form: saturating
  components: 1
  _target_: QVIRL
  name: qvirl
  elbo:
    _target_: Elbo
    state_value: max_mean
    steps: 4
    pairs: 8
    learning_rate: 0.7
demos:
  _target_: DemonstrationSource
  path: null
  expert: null
  expert_version: 1
  trajectories: 2
  held_out_trajectories: 1
  transitions: null
  noise: 0.1
  beta: 3.0
  time_limit: null
  columns: {}
  max_gigabytes: 2.0
auxiliary:
  _target_: AuxiliarySource
  path: null
  transitions: 2000
  kinds:
  - practice
  - perturbed
  - draws
control:
  features:
    _target_: Features
    hidden:
    - 4
    activation: elu
  cloning:
    _target_: Cloning
    steps: 100
    batch_size: 128
    learning_rate: 0.01
    folds: 2
    decays:
    - 0.1
    peer_steps: 1000
  _target_: BehaviourCloning
  name: bc
  form: saturating
apprentice:
  _target_: Practice
  learner:
    _target_: DDPG
    td3: false
    actor_width: 8
    critic_width: 8
    layer_norm: true
    learning_rate: 0.002
    gamma: 0.98
    tau: 0.03
    exploration: 0.2
  episode_length: 300
  cloning_weight: 8.0
  acts: true
_target_: FitJob
evaluation:
  _target_: Evaluation
  episodes: 2
  mixed_episodes: 4
  mixed_episode_length: 250
  segment_length: 10
env:
  _target_: Simulator
  id: Pendulum-v1
  kwargs:
    max_episode_steps: 40
  mass: 1.0
  friction: 1.0
