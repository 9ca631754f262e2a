defaults: [base, _self_]
id: HalfCheetah-v5
