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
    landmarks: 2
    nugget: 0.004
    weight_precision: 0.0001
    value_decay: 1.0
  model:
    cloning:
      _target_: qvirl.Cloning
      steps: 300
      batch_size: 128
      learning_rate: 0.01
      folds: 2
      decays:
      - 0.1
      peer_steps: 1000
    _target_: qvirl.ModelSettings
    steps: 200
    learning_rate: 0.005
    evaluation_size: 30
  beta: null
  gamma: 0.95
  form: saturating
  components: 2
  _target_: experiments.qvirl_method.QVIRL
  name: qvirl_mixture
  elbo:
    _target_: qvirl.Elbo
    state_value: max_mean
    steps: 0
    pairs: 4
    learning_rate: null
demos:
  _target_: experiments.data.demonstrations.DemonstrationSource
  path: null
  expert: null
  expert_version: 1
  trajectories: 10
  held_out_trajectories: 4
  transitions: null
  noise: 0.1
  beta: 20.0
  time_limit: null
  max_gigabytes: 2.0
auxiliary:
  _target_: experiments.data.auxiliary.AuxiliarySource
  path: null
  transitions: 40
  noise: 0.8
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
    peer_steps: 1000
  _target_: baselines.behaviour_cloning.BehaviourCloning
  name: bc
  form: saturating
apprentice:
  agent:
    _target_: baselines.agents.off_policy.OffPolicyAgent
    steps: 500
    random_steps: 0
    batch_size: 128
    steps_per_round: 250
    updates_per_round: 150
    lookahead: 3
    standardise: false
    observed: null
    settling_share: 0.3
    buffer_size: 1000000
    checkpoint_every: 10000
    refill_steps: 20000
    name: td3
    learner:
      _target_: baselines.agents.ddpg.DDPG
      td3: true
      actor_width: 8
      critic_width: 8
      layer_norm: true
      learning_rate: 0.002
      gamma: 0.98
      target_rate: 0.02
      exploration: 0.15
  _target_: baselines.practice.apprentice.Practice
  name: practice
  cloning_weight: 0.1
  episode_length: 300
  reward:
    _target_: baselines.practice.rewards.RewardSettings
    score: pessimistic
    risk: 0.5
    from_posterior: true
    refit_every: 5000
    contrast_scale: 20.0
    contrast_length: 2.0
_target_: experiments.commands.fit.FitJob
evaluation:
  _target_: experiments.evaluation.protocol.Evaluation
  episodes: 2
  mixed_episodes: 10
  mixed_episode_length: 250
  segment_length: 3
env:
  _target_: experiments.simulation.simulator.Simulator
  id: qvirl/Fork-v0
  kwargs:
    symmetry: 1.0
  mass: 1.0
  friction: 1.0
