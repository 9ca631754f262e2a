# @package _global_
# One random gridworld, and several posteriors over its rewards. The seed picks the world.
defaults:
  - /tabular@methods: published
  - _self_

_target_: experiments.jobs.studies.gridworlds.GridworldJob
name: tabular

env:
  id: gridworld
  size: 8
  episodes: 5
  length: 5
  goals: true
