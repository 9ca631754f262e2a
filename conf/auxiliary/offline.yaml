# Every method gets the same episodes of perturbed clones, and none practises.
defaults: [simulator, _self_]
transitions: 12000
offline: true
