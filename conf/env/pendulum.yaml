defaults: [base, _self_]
id: Pendulum-v1
