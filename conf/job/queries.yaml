# @package _global_
# Strategies for asking the expert to take over, in a simulator.
defaults:
  - /method: qvirl
  - /demos: default
  - /auxiliary: simulator
  - _self_
  - /env: halfcheetah

_target_: experiments.jobs.studies.queries.QueryJob
name: queries

demos:
  transitions: 100
auxiliary:
  transitions: 2000

strategies: [random, information, regret]
rounds: 3
queries: 10  # in each round
query_length: 50
episodes: 10  # for each return
