defaults: [base, _self_]
id: Walker2d-v5
