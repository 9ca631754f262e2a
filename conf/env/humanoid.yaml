defaults: [base, _self_]
id: Humanoid-v5
