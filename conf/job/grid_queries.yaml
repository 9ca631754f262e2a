# @package _global_
# Strategies for asking the expert, in the random gridworld that the seed picks.
_target_: experiments.jobs.studies.grid_queries.GridQueryJob
name: queries

env:
  id: gridworld
  size: 6
  episodes: 1  # before any query
  length: 1  # of each query
  goals: true

strategies: [random, information, regret]
rounds: 16
steps: 500  # of each fit
