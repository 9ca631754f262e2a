# @package _global_
sweep: unimodality
hydra:
  mode: MULTIRUN
  sweeper:
    parts:
      # A budget this small goes to perturbed clones, and each method's own Q acts.
      fork:
        - env=fork
        - method=qvirl,qvirl_mixture,avril_mixture
        - auxiliary.transitions=1900
        - apprentice=greedy
        - seed=0,1,2
      two_goals: [job=two_goals, ~methods.avril_ddpg, seed=range(10)]
