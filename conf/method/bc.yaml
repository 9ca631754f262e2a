defaults:
  - /parts/network@features
  - /parts/cloning@cloning
  - _self_

_target_: baselines.behaviour_cloning.BehaviourCloning
name: bc
form: saturating  # or squashed
