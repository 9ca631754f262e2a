# A MuJoCo body with a drawn reward of one to three terms. See docs/evaluation.md.
defaults: [base, _self_]
_target_: experiments.tasks.rewards.worlds.World
id: world${.world}
world: 0  # 0 to 19 are reported, and 100 to 109 are for tuning
